package desired_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestCheckBlamesTheClusterfile(t *testing.T) {
	const allTainted = `hosts: [{roles: [master], container: {}, taints: ["a=b:NoSchedule"]}]`
	w := fake.New(t)
	for name, test := range map[string]struct{ spec, documents, want string }{
		"fit":              {fake.TwoNodes, "", ""},
		"no room for DNS":  {allTainted, "", "leave one node untainted"},
		"and no DNS":       {allTainted, fake.Kubeadm("ClusterConfiguration", "dns: {disabled: true}"), ""},
		"a small subnet":   {"network: {podSubnet: 100.64.0.0/23}, hosts: [" + fake.Master + ", {roles: [node], container: {count: 2}}]", "", "use a larger subnet"},
		"a mode not there": {fake.TwoNodes, "---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: ipvs\n", `no mode "ipvs"`},
	} {
		_, err := w.Resolve(test.spec, test.documents)
		fake.WantError(t, name, err, test.want)
		if _, invalid := errors.AsType[problem.Invalid](err); invalid != (err != nil) {
			t.Errorf("%s: %v is not marked as the file's fault", name, err)
		}
	}
}

func TestAMastersOwnNameIsNoSettingOfTheCluster(t *testing.T) {
	w := fake.New(t)
	with := w.Desired("hosts: ["+fake.Master+", {roles: [master], container: {fqdn: api.demo.test}}]", "")
	if without := w.Desired("hosts: ["+fake.Master+"]", ""); with.Kubeadm.Digest() != without.Kubeadm.Digest() {
		t.Error("adding or removing the master changes the kubeadm settings")
	}
}

func TestCheckRefusesARuntimeThatCannotBeInstalled(t *testing.T) {
	const docker = "containerRuntime: {type: docker}, "
	endpoint := func(socket string) string {
		return "hosts: [{roles: [master], container: {}, kubeletExtraArgs: {container-runtime-endpoint: " + socket + "}}]"
	}
	w := fake.New(t)
	for spec, want := range map[string]string{
		docker + fake.TwoNodes: "needs docker/dockerd, docker/docker, docker/docker-proxy, docker/cri-dockerd, which the images lack",
		"hosts: [{roles: [master], container: {}, gpu: nvidia}]":                            "gpu: nvidia needs nvidia/bin/nvidia-container-runtime",
		endpoint("/run/containerd/containerd.sock"):                                         "",
		"containerRuntime: {type: docker, dataRoot: /var/lib/containerd}, " + fake.TwoNodes: "is for the containerd below Docker",
		endpoint("/run/cri-dockerd.sock"):                                                   "make it unix:///run/containerd/containerd.sock",
		docker + endpoint("/run/containerd/containerd.sock"):                                "make it unix:///run/cri-dockerd.sock",
	} {
		_, err := w.Resolve(spec, "")
		fake.WantError(t, spec, err, want)
	}
}

func TestKubeletIsPointedAtCRIDockerd(t *testing.T) {
	state, _ := fake.New(t).Resolve("containerRuntime: {type: docker}, "+fake.TwoNodes, "")
	if got := state.Kubeadm.Kubelet.ContainerRuntimeEndpoint; got != "unix:///run/cri-dockerd.sock" {
		t.Errorf("got %s", got)
	}
}

func TestMastersGetTheKeysToTheBackupsData(t *testing.T) {
	const saved = "resources: [{providers: [{aescbc: {keys: [{name: old, secret: one}]}}]}]"
	w, file := fake.New(t), filepath.Join(t.TempDir(), "keys.yaml")
	flag := fake.Kubeadm("ClusterConfiguration", "apiServer: {extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/pki/keys.yaml}]}")
	fake.WantError(t, "no file", w.Desired(fake.TwoNodes, strings.Replace(flag, "/etc/kubernetes/pki/keys.yaml", "''", 1)).AddEncryption([]byte(saved)), "is encrypted")

	state := w.Bare(fake.TwoNodes, flag)
	fake.Must(t, state.Wanted.AddEncryption([]byte(saved)))
	if len(state.Wanted.CopiesFor(state.Nodes[1])) > 0 {
		t.Error("a worker gets the keys")
	}
	reader, err := state.Wanted.CopiesFor(state.Leader)[0].Open()
	fake.Must(t, err)
	if content, _ := io.ReadAll(reader); string(content) != saved {
		t.Errorf("the master gets %q", content)
	}

	for given, want := range map[string]string{saved + " # and more": "", strings.Replace(saved, "one", "two", 1): "aescbc old"} {
		fake.Must(t, os.WriteFile(file, []byte(given), 0o600))
		state := w.Bare("files: [{from: '"+file+"', to: /etc/kubernetes/pki/keys.yaml}], "+fake.TwoNodes, flag)
		fake.WantError(t, given, state.Wanted.AddEncryption([]byte(saved)), want)
	}
}

func TestStorageThatIsAskedForNeedsTheProvisioner(t *testing.T) {
	_, err := fake.New(t).Resolve("storage: local, "+fake.TwoNodes, "")
	fake.WantError(t, "storage: local", err, "has no local-path provisioner")
}

func TestTheProfileSetsWhatKubeletInsistsOn(t *testing.T) {
	w := fake.New(t)
	_, err := w.Resolve("profile: cis, sysctls: {vm.overcommit_memory: 2}, "+fake.TwoHosts, "")
	fake.WantError(t, "another value", err, "vm/overcommit_memory is 1")
	c := w.Bare("profile: cis, sysctls: {vm.swappiness: 1}, "+fake.TwoHosts, "")
	c.Leader.Facts.Sysctls, c.Nodes[1].Facts.Sysctls = map[string]bool{"vm/swappiness": true}, map[string]bool{"vm/swappiness": true}
	made := c.MustPlan()
	if got := made.Spec(c.Leader, made.Record).Host.Sysctls; got["kernel/panic"] != "10" || got["vm/swappiness"] != "1" {
		t.Errorf("got %v", got)
	}
}
