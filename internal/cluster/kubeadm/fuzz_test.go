package kubeadm

import "testing"

// What is accepted comes back the same from its own YAML.
func FuzzOverrides(f *testing.F) {
	f.Add(clusterDoc + "apiServer:\n  extraArgs: [{name: v, value: '2'}]\n  certSANs: &s [a.test]\netcd: {local: {serverCertSANs: *s}}")
	f.Add(oldCluster + "apiServer: {extraArgs: {v: 2}, timeoutForControlPlane: 5m}" + next + oldJoin + "discovery: {timeout: 1m}")
	f.Add(kubeletDoc + "maxPods: 50\nfailSwapOn: no\nmemoryThrottlingFactor: 0.5\nevictionHard: {<<: {memory.available: 1Gi}}" + next + proxyDoc + "mode: nftables")
	f.Add(initDoc + "nodeRegistration: {kubeletExtraArgs: [{name: v, value: 1}]}\ntimeouts: {discovery: 1m}")
	f.Fuzz(func(t *testing.T, text string) {
		layer, err := Parse([]byte(text))
		if err != nil {
			return
		}
		written, err := layer.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := Parse(written); err != nil || !again.Equal(layer) {
			t.Errorf("%#v came back as %#v (%v) from:\n%s", layer.docs, again.docs, err, written)
		}
	})
}
