package install

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestWhichFilesOfABareHostAreForeign(t *testing.T) {
	spec, _ := specs(t)
	spec.Runtime.Registries, spec.Extra = []clusterfile.Registry{{Host: "ours.test"}}, []infradriver.File{{Path: "/opt/nri/plugins/20-wanted"}}
	for file, test := range map[string]struct{ content, want string }{
		"/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": {"[Service]\nEnvironmentFile=-/etc/default/kubelet\nExecStart=\nExecStart=/usr/bin/kubelet", "(EnvironmentFile, ExecStart)"},
		"/run/systemd/system/containerd.service.d/proxy.conf":       {"[Service]\n Environment = A=b \\\n C=d", "unit (Environment)"},
		"/etc/systemd/system/slipway-.service.d/a.conf":             {"[Unit]\nConditionHost=other", "(ConditionHost)"},
		"/etc/systemd/system/containerd.service.d/limits.conf":      {"[Service]\n#ExecStart=x\nLimitNOFILE=1048576\nCPUAccounting=yes", ""},
		"/etc/systemd/system/kubelet.service.requires/crio.service": {"", "depend on another"},
		"/run/systemd/transient/kubelet.service":                    {"", "take the place"},
		"/etc/systemd/system.control/containerd.service":            {"", "take the place"},
		"/opt/containerd/bin/runc":                                  {"", "in the place of Slipway's"},
		"/opt/containerd/lib/libseccomp.so.2":                       {"", "would be loaded"},
		"/opt/containerd/image-verifier/bin/a":                      {"", "may pull"},
		"/opt/nri/plugins/20-wanted":                                {"", ""},
		"/opt/nri/plugins/10-a":                                     {"", "every container"},
		"/etc/containerd/certs.d/docker.io/hosts.toml":              {"", "spec.registries"},
		"/etc/containerd/certs.d/ours.test/hosts.toml":              {"", ""},
	} {
		found := spec.ForeignFiles(&facts.Facts{Matches: []string{file}, Contents: map[string][]byte{file: []byte(test.content)}})
		if (len(found) == 0) != (test.want == "") || (len(found) > 0 && !strings.Contains(found[0].Effect, test.want)) {
			t.Errorf("%s: got %q, want %q", file, found, test.want)
		}
	}
}

func TestAFileThatALinkShowsTwiceIsNamedOnce(t *testing.T) {
	const file = "/lib/systemd/system/kubelet.service.requires/a.service"
	spec, _ := specs(t)
	if found := spec.ForeignFiles(&facts.Facts{Matches: []string{file, "/usr" + file}}); len(found) != 1 {
		t.Errorf("got %q", found)
	}
}

func TestAnEarlierNetworksFileIsSetAsideWhereverTheRunIsCutOff(t *testing.T) {
	const old, later, other = cniConfigDir + "/10-calico.conflist", cniConfigDir + "/87-podman.conflist", cniConfigDir + "/05-notes.txt"
	_, spec := specs(t)
	for steps, done := 0, false; !done; steps++ {
		node := newNode(t, spec)
		for _, file := range []string{old, later, other} {
			node.put(file, 0o644, []byte("theirs"))
		}
		node.stepsLeft = steps
		done = node.plan(spec).Apply(t.Context(), node, silent{}) == nil
		node.stepsLeft = -1
		node.install(spec)
		if known := node.gather(); known.Has(old) || !known.Has(later) || !known.Has(other) {
			t.Fatalf("after %d steps the node has %q", steps, slices.Sorted(maps.Keys(node.files)))
		}
		inventory := node.inventory()
		if drift := inventory.Drift(node.gather(), nil); slices.Contains(drift, old+" is missing") {
			t.Fatal(drift)
		}
		check(t, node.Run(t.Context(), script("remove-files", append([]string{originalsDir}, inventory.Files...)...)))
		if string(node.files[old].content) != "theirs" {
			t.Fatalf("after %d steps, reset does not put the file back", steps)
		}
	}
}

func TestAWantedNetworksFileStays(t *testing.T) {
	const file = cniConfigDir + "/00-multus.conf"
	for name, prepare := range map[string]func(*fakeNode, *Spec){
		"cni: none":       func(_ *fakeNode, spec *Spec) { spec.Network.Builtin = false },
		"under files":     func(_ *fakeNode, spec *Spec) { spec.Extra = []infradriver.File{infradriver.NewFile(file, 0o644, nil)} },
		"put there later": func(node *fakeNode, spec *Spec) { node.install(*spec) },
		"a joined node":   func(node *fakeNode, _ *Spec) { node.put(KubeletConfig, 0o644, nil) },
	} {
		_, spec := specs(t)
		node := newNode(t, spec)
		prepare(node, &spec)
		node.put(file, 0o644, nil)
		if node.install(spec); !node.gather().Has(file) {
			t.Errorf("%s: the file is gone", name)
		}
	}
}

func TestOurProgramsComeFirstOnTheRuntimesPath(t *testing.T) {
	for _, unit := range []string{ContainerdUnit, dockerUnit} {
		_, setting, _ := strings.Cut(string(asset(unit)), "Environment=PATH=")
		if !strings.HasPrefix(strings.TrimPrefix(setting, privateDir+"/bin:"), programDir+":") {
			t.Errorf("%s has %.60s", unit, setting)
		}
	}
}
