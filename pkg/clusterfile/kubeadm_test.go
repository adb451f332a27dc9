package clusterfile

import (
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

const (
	clusterConfiguration = "---\napiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n"
	kubeletConfiguration = "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
)

func TestKubeadmDocuments(t *testing.T) {
	c := mustLoad(t, clusterConfiguration+`networking: {podSubnet: 10.244.0.0/16}
apiServer:
  extraArgs: &args {v: "4", note: "“a”"}
scheduler:
  extraArgs: *args
---
`+minimal+kubeletConfiguration+"maxPods: 200\n")
	same(t, Network{CNIBuiltin, "10.244.0.0/16", "10.96.0.0/22", EncapsulationAuto, ""}, c.Spec.Network)

	overrides, err := kubeadm.Parse(c.overridesYAML)
	if err != nil {
		t.Fatal(err)
	}
	pod, _ := overrides.Subnets()
	same(t, "10.244.0.0/16", pod)
	for _, want := range []string{"kubeadm.k8s.io/v1beta4", "maxPods: 200"} {
		if !strings.Contains(string(c.overridesYAML), want) {
			t.Errorf("%q is missing from:\n%s", want, c.overridesYAML)
		}
	}
	same(t, c, reload(t, c))
	same(t, 0, len(mustLoad(t, minimal).overridesYAML))
}

func TestRefusedKubeadmDocuments(t *testing.T) {
	checkRefusals(t, []refusal{
		{kubeletConfiguration, 1, "no Cluster document"},
		{minimal + kubeletConfiguration + kubeletConfiguration, 12, "a second KubeletConfiguration document (see line 9)"},
		{minimal + clusterConfiguration + "clusterName: other\n", 10, "metadata.name"},
		{minimal + kubeletConfiguration + "maxPod: 1\n", 10, "maxPods"},
		{minimal + clusterConfiguration + "networking:\n  podSubnet: 10.244.0.1/16\n", 11, "host bits"},
		{minimal + clusterConfiguration + "networking:\n  podSubnet: 10.96.0.0/16\n", 11, "overlaps"},
		{withSpec("network: {podSubnet: 10.1.0.0/16}") + clusterConfiguration + "networking:\n  podSubnet: 10.2.0.0/16\n", 12, "disagrees"},
	})
}
