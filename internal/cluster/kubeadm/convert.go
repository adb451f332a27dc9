package kubeadm

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Where the timeouts of v1beta2 and v1beta3 are in v1beta4.
const (
	initHealthTimeout = kindInit + ".timeouts.controlPlaneComponentHealthCheck"
	joinHealthTimeout = kindJoin + ".timeouts.controlPlaneComponentHealthCheck"
	discoveryTimeout  = kindJoin + ".timeouts.discovery"
)

// convert rewrites a v1beta2 or v1beta3 document as v1beta4, in place. It returns the values that
// moved, since some now belong to other kinds.
func (r *reader) convert(kind string, doc *yaml.Node) (moved object) {
	moved = object{}
	move := func(parent, key string, to ...string) {
		n := take(child(doc, parent), key)
		if n == nil {
			return
		}
		value, ok := r.value(n, reflect.TypeFor[metav1.Duration](), kind+"."+parent+"."+key, key)
		// These versions read a zero timeout as the default, and v1beta4 would not wait at all.
		if text, _ := value.(string); ok && duration(text) != 0 {
			for _, path := range to {
				moved.set(path, text)
				r.lines[path] = n.Line
			}
		}
	}

	if kind != kindCluster {
		argsToList(child(doc, "nodeRegistration", "kubeletExtraArgs"))
		if kind == kindJoin {
			move("discovery", "timeout", discoveryTimeout)
		}
		return moved
	}

	for _, component := range []string{"apiServer", "controllerManager", "scheduler"} {
		argsToList(child(doc, component, "extraArgs"))
	}
	argsToList(child(doc, "etcd", "local", "extraArgs"))
	move("apiServer", "timeoutForControlPlane", initHealthTimeout, joinHealthTimeout)
	if n := take(child(doc, "dns"), "type"); n != nil && (n.Kind != yaml.ScalarNode || n.Value != "" && n.Value != "CoreDNS") {
		r.report(n.Line, kind+".dns.type", "kubeadm now installs only CoreDNS; remove this field")
	}
	if n := take(doc, "useHyperKubeImage"); n != nil {
		var used bool
		if err := n.Decode(&used); err != nil || used {
			r.report(n.Line, kind+".useHyperKubeImage", "the hyperkube image no longer exists; remove this field")
		}
	}
	return moved
}

// argsToList turns a mapping of flags into a list of name and value, sorted by name.
func argsToList(n *yaml.Node) {
	if n == nil || n.Kind != yaml.MappingNode {
		return
	}
	pairs := slices.SortedFunc(slices.Chunk(n.Content, 2), func(a, b []*yaml.Node) int {
		return cmp.Compare(a[0].Value, b[0].Value)
	})
	*n = yaml.Node{Kind: yaml.SequenceNode, Line: n.Line}
	for _, pair := range pairs {
		line := pair[0].Line
		n.Content = append(n.Content, &yaml.Node{Kind: yaml.MappingNode, Line: line, Content: []*yaml.Node{
			{Kind: yaml.ScalarNode, Value: "name", Line: line}, pair[0],
			{Kind: yaml.ScalarNode, Value: "value", Line: line}, pair[1],
		}})
	}
}

// checkTimeouts reports a timeout to which its old and its new field give different values.
func (r *reader) checkTimeouts(a, b object) {
	for _, path := range []string{initHealthTimeout, joinHealthTimeout, discoveryTimeout} {
		if x, y := a.text(path), b.text(path); x != "" && y != "" && duration(x) != duration(y) {
			old := "apiServer.timeoutForControlPlane"
			if path == discoveryTimeout {
				old = "discovery.timeout"
			}
			r.report(r.lines[path], path, "the older field "+old+" gives this timeout another value; keep one of them")
		}
	}
}

// duration parses text that the reader has accepted as a duration.
func duration(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return d
}

// formerField says what became of a field that only v1beta2 and v1beta3 have.
func formerField(path string) (string, bool) {
	message, ok := map[string]string{
		kindCluster + ".apiServer.timeoutForControlPlane": "in v1beta4 this is timeouts.controlPlaneComponentHealthCheck of InitConfiguration and JoinConfiguration",
		kindCluster + ".dns.type":                         "v1beta4 has no such field, since CoreDNS is the only choice; remove it",
		kindJoin + ".discovery.timeout":                   "in v1beta4 this is timeouts.discovery",
	}[path]
	return message, ok
}
