package addon

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func fileWith(t *testing.T, addons string) *clusterfile.Clusterfile {
	t.Helper()
	text := "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: a}, spec: {addons: {" + addons + "}, hosts: [{roles: [master], container: {}}]}}"
	file, err := clusterfile.Load(strings.NewReader(text), clusterfile.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// nodesAt takes a word for each node, with commas between its addresses.
func nodesAt(text string) (nodes []records.Node) {
	for i, word := range strings.Fields(text) {
		nodes = append(nodes, records.Node{Name: fmt.Sprint("n", i)})
		for address := range strings.SplitSeq(word, ",") {
			nodes[i].Addresses = append(nodes[i].Addresses, netip.MustParsePrefix(address))
		}
	}
	return nodes
}

func TestWhichImageIsMeant(t *testing.T) {
	for _, test := range []struct{ setting, stored, want string }{
		{"{}", "", Ingress().Pinned()},
		{"{}", "v3.7.9-1 v3.7.10-2 v3.7.10-10 v3.7.10-1", "slipway/ingress:v3.7.10-10"},
		{"{}", "v3.7.9-1 v9.0.0-1-3f2a9c0d41be mine", "slipway/ingress:v3.7.9-1"},
		{"{version: mine}", "v3.7.9-1 mine", "slipway/ingress:mine"},
	} {
		stored := []image.Summary{{Name: "slipway/metrics:v9.9.9-1"}}
		for tag := range strings.FieldsSeq(test.stored) {
			stored = append(stored, image.Summary{Name: "slipway/ingress:" + tag})
		}
		given := fileWith(t, "ingress: "+test.setting)
		file, choices := Choose(given, stored)
		if len(choices) != 1 || choices[0].Image != test.want || choices[0].Stored != (test.stored != "") || "slipway/ingress:"+file.Spec.Addons.Ingress.Version != test.want {
			t.Errorf("%+v: got %+v and %+v", test, choices, file.Spec.Addons.Ingress)
		} else if choices[0].Named != (given.Spec.Addons.Ingress.Version != "") {
			t.Errorf("%+v: the caller's file has changed", test)
		}
	}
}

func TestWhoAnnouncesWhichAddresses(t *testing.T) {
	for _, test := range []struct{ addresses, nodes, want string }{
		{"", "", "[]"},
		{"", "172.20.0.2/24", "[{slipway [172.20.0.224-172.20.0.254] []}]"},
		{"", "172.20.0.2/28", "[{slipway [172.20.0.12-172.20.0.14] []}]"},
		{"", "172.20.0.2/16,fd00::2/112", "[{slipway [172.20.255.224-172.20.255.254 fd00::ffe0-fd00::fffe] []}]"},
		{"192.0.2.9, 192.0.2.240/28, 192.0.2.0/30", "192.0.2.5/24", "[{slipway [192.0.2.9-192.0.2.9 192.0.2.240-192.0.2.254 192.0.2.1-192.0.2.3] []}]"},
		{"192.0.2.9, 198.51.100.9, 203.0.113.9", "192.0.2.5/24 198.51.100.5/24 192.0.2.6/24",
			"[{slipway-c0000200 [192.0.2.9-192.0.2.9] [n0 n2]} {slipway-c6336400 [198.51.100.9-198.51.100.9] [n1]} {slipway [203.0.113.9-203.0.113.9] []}]"},
	} {
		if got := fmt.Sprint(pools(fileWith(t, "loadBalancer: {addresses: ["+test.addresses+"]}"), nodesAt(test.nodes))); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestTheIngressHasTheNodesAddressesOnlyWithoutABalancer(t *testing.T) {
	for _, test := range []struct {
		addons      string
		nodes, want int
	}{{"ingress: {}", 2, 2}, {"ingress: {}", 40, 16}, {"ingress: {}, loadBalancer: {}", 2, 0}} {
		got := Ingress().Variables(fileWith(t, test.addons), nodesAt(strings.Repeat("192.0.2.5/24 ", test.nodes)))
		if strings.Count(got["NODE_ADDRESSES"], "192.0.2.5") != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestWhichLinesAreNamed(t *testing.T) {
	const (
		ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress}"
		scaler  = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {metrics: [%s]}}"
		service = "{apiVersion: v1, kind: Service, spec: {%s}}"
	)
	for _, test := range []struct{ addons, objects, want string }{
		{"", ingress, "ingress"},
		{"ingress: {}", ingress, ""},
		{"", ingress + ";{apiVersion: networking.k8s.io/v1, kind: IngressClass}", ""},
		{"", "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute}", "ingress"},
		{"", "{apiVersion: networking.istio.io/v1, kind: Gateway}", ""},
		{"", fmt.Sprintf(scaler, ""), "metrics"},
		{"", fmt.Sprintf(scaler, "{type: Resource}"), "metrics"},
		{"", fmt.Sprintf(scaler, "{type: External}"), ""},
		{"", fmt.Sprintf(scaler, "") + ";{kind: APIService, metadata: {name: v1beta1.metrics.k8s.io}}", ""},
		{"", fmt.Sprintf(service, "type: LoadBalancer"), "loadBalancer"},
		{"", fmt.Sprintf(service, "type: LoadBalancer, loadBalancerClass: theirs"), ""},
		{"", fmt.Sprintf(service, "type: NodePort"), ""},
	} {
		var applications []Application
		for text := range strings.SplitSeq(test.objects, ";") {
			object := &kube.Object{}
			if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
				t.Fatal(err)
			}
			applications = append(applications, Application{"shop:1", []*kube.Object{object}})
		}
		lacks := Lacks(fileWith(t, test.addons), applications)
		if (test.want == "" && len(lacks) > 0) || (test.want != "" && (len(lacks) != 1 || !strings.Contains(lacks[0].Hint, "`"+test.want+": {}`"))) {
			t.Errorf("%+v: got %v", test, lacks)
		}
	}
}

func TestThePinnedVersionsAreTheOnesNamedElsewhere(t *testing.T) {
	has := func(path, text string) {
		if content, err := os.ReadFile("../../../" + path); err != nil || !strings.Contains(string(content), text) {
			t.Errorf("%s lacks %q (%v)", path, text, err)
		}
	}
	for _, a := range All() {
		for _, program := range a.Programs {
			has("docs/addons.md", program.Repository+":"+program.Version)
		}
		for _, source := range a.Sources {
			has("docs/addons.md", source.Module+"@"+source.Version)
		}
	}
	for tool, source := range map[string]Source{"metallb": MetalLBSource, "metrics-server": MetricsServerSource} {
		has("hack/tools/"+tool+"/go.sum", source.Module+" "+source.Version+" ")
	}
}
