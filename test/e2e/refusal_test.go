//go:build e2e

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadInputChangesNothing(t *testing.T) {
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:18081")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	aliases := "\n  env: &a0 [A=1, A=1, A=1, A=1, A=1, A=1, A=1, A=1, A=1]"
	for level := '1'; level <= '9'; level++ {
		aliases += "\n  x" + string(level) + ": &a" + string(level) + " [" + strings.Repeat("*a"+string(level-1)+", ", 9) + "]"
	}
	for _, test := range []struct {
		name, spec, env string
		code            int
		words           []string
	}{
		{"misspelt field", "\n  netwrok: {}" + oneMaster, "", 2, []string{"Clusterfile:6", "netwrok", "network"}},
		{"misspelt kubeadm field", oneMaster + "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPod: 1\n", "", 2, []string{"maxPods"}},
		{"no master", "\n  hosts: [{roles: [node], container: {}}]", "", 2, []string{"master"}},
		{"no hosts", "\n  hosts: []", "", 2, []string{"hosts"}},
		{"duplicate address", "\n  hosts: [{roles: [master], ips: [127.0.0.2, 127.0.0.1-127.0.0.3]}]", "", 2, []string{"127.0.0.2"}},
		{"too large", oneMaster + strings.Repeat("# padding\n", 200_000), "", 2, []string{"1 MiB"}},
		{"too many aliases", aliases + oneMaster, "", 2, []string{"aliases"}},
		{"too long a range", "\n  hosts: [{roles: [master], ips: [127.0.0.1-127.255.0.0]}]", "", 2, []string{"1024"}},
		{"small pod subnet", "\n  network: {podSubnet: 100.64.0.0/24}" + masterAndWorker, "", 2, []string{"podSubnet"}},
		{"missing base", "\n  image: [127.0.0.1:9/absent:1]" + oneMaster, "", 3, []string{"127.0.0.1:9/absent:1", "not in the store"}},
		{"missing node image", "\n  hosts: [{roles: [master], container: {image: '127.0.0.1:9/absent:1'}}]", "", 3, []string{"127.0.0.1:9/absent:1"}},
		{"no engine", oneMaster, "DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "absent.sock"), 3, []string{"engine", "absent.sock"}},
		{"several problems", "\n  hosts: [{roles: [master], container: {cpus: 999, ports: ['18081:80'], mounts: ['/no/such/folder:/x']}}]", "", 3,
			[]string{"3 problems", "container.cpus", "127.0.0.1:18081", "/no/such/folder"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCluster(t, "bad", test.spec)
			before := engineContents(t)
			got := c.with(strings.Fields(test.env)...).try(t, c.applyArgs()...)
			message := decode[failure](t, got.expect(t, test.code)).Error.Message
			wantWords(t, message, test.words...)
			if len(message) > 600 {
				t.Errorf("the error is %d bytes long: %s", len(message), message)
			}
			wantEqual(t, "the engine", engineContents(t), before)
			if _, err := os.Stat(c.kubeconfig); err == nil {
				t.Error("a kubeconfig was written")
			}
		})
	}
}

func TestOtherPeoplesContainersAreLeftAlone(t *testing.T) {
	c := newCluster(t, "foreign", oneMaster)
	// It has a node's name and even the cluster's label, as a container from a committed node would.
	id := c.must(t, "docker", "create", "--name", c.node("master-1"), "--label", "io.slipway.cluster="+c.name, "slipway/node:1")
	t.Cleanup(func() { c.must(t, "docker", "rm", id) })

	wantWords(t, c.applyFails(t, 3).Error.Message, c.node("master-1"), "not part of this cluster")
	c.must(t, "slipway", "reset", "--yes", "-f", c.file)
	wantEqual(t, "its state", c.must(t, "docker", "inspect", "--format", "{{.State.Status}}", id), "created")
}
