package twin

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const production = `apiVersion: slipway/v1
kind: Cluster
metadata: {name: prod}
spec:
  ssh: {user: ops, passwd: hush}
  env: [COLOUR=red]
  api: {floatingIP: 192.0.2.9}
  addons: {loadBalancer: {addresses: [192.0.2.200-192.0.2.210]}}
  clusterRegistry: {external: registry.example.com/team}
  sysctls: {vm.max_map_count: 262144, net.ipv4.tcp_keepalive_time: 60}
  hosts:
    - {roles: [master], ips: [192.0.2.10-192.0.2.12], names: [a.example.com, b, c]}
    - {roles: [node], ips: [192.0.2.20-192.0.2.59], labels: {disk: ssd}, env: [COLOUR=blue]}
    - {roles: [node], ips: [192.0.2.70], names: [gpu], gpu: nvidia, taints: ["gpu:NoSchedule"]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: prod
etcd: {external: {endpoints: ["https://192.0.2.99:2379"]}}
apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}
---
apiVersion: slipway/v1
kind: Plugin
metadata: {name: last}
spec: {action: post-install, scope: 192.0.2.59, data: "true"}
---
apiVersion: slipway/v1
kind: Config
metadata: {name: words}
spec: {path: etc/words, data: hello}
`

func load(t *testing.T, text string) *clusterfile.Clusterfile {
	t.Helper()
	file, err := clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestATwinIsAlikeAndNamesNothingReal(t *testing.T) {
	file := load(t, production)
	made, err := Of(file, file, &records.Record{Nodes: []records.Node{{Name: "web-1", SSH: records.Login{Address: "192.0.2.20", Port: 22}}}})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	hosts := made.File.Hosts()
	for _, host := range hosts {
		if names = append(names, host.Name); host.Driver != clusterfile.DriverContainer {
			t.Errorf("%s is not a container", host)
		}
	}
	if got := strings.Join(names, " "); got != "a-example-com b c web-1 host-192-0-2-21 host-192-0-2-22 host-192-0-2-59 gpu" {
		t.Errorf("the nodes are %s", got)
	}
	if web := hosts[3]; web.Labels["disk"] != "ssd" || web.Env["COLOUR"] != "blue" || len(web.Sysctls) != 1 || len(hosts[7].Taints) != 1 || made.File.Configs[0].Spec.Data != "hello" {
		t.Errorf("settings are lost: %+v", made.File)
	}
	text, err := made.File.Redacted()
	if err != nil || regexp.MustCompile(`192\.0\.2|registry\.example|ops`).Match(text) || !bytes.Contains(text, []byte("event-ttl")) {
		t.Errorf("%v:\n%s", err, text)
	}
	if scope := made.File.Plugins[0].Spec.Scope; !slices.Equal(scope, clusterfile.Scope{"host-192-0-2-59"}) || file.Plugins[0].Spec.Scope[0] != "192.0.2.59" {
		t.Errorf("the hook is for %q", scope)
	}
	for _, want := range []string{"floatingIP", "GPU", "external one", "vm.max_map_count", "8 of the 44", "load balancer", "clusterRegistry"} {
		if !strings.Contains(strings.Join(made.Differences, "\n"), want) {
			t.Errorf("%q is not in %q", want, made.Differences)
		}
	}
}

func TestATwinLeavesThisMachineAlone(t *testing.T) {
	file := load(t, `{apiVersion: slipway/v1, kind: Cluster, metadata: {name: dev}, spec: {hosts: [{roles: [master], local: true},
  {roles: [node], container: {ports: ["8080:80"], mounts: ["/srv/data:/data"], network: mine}}]}}`)
	made, err := Of(file, file, nil)
	if err != nil {
		t.Fatal(err)
	}
	hosts := made.File.Hosts()
	if own := hosts[1].Container; hosts[0].Container == nil || hosts[1].Name != "dev-node-1" || len(own.Ports) > 0 || own.Network != "" || !own.Mounts[0].ReadOnly {
		t.Errorf("got %+v and %+v", hosts, own)
	}
}
