package dialect

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
)

// kubeadmKind returns the versions of a kind, the likeliest first, and the type that has its fields.
func kubeadmKind(kind string) ([]string, reflect.Type) {
	versions := []string{"kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta2", "kubeadm.k8s.io/v1beta4"}
	switch kind {
	case "InitConfiguration":
		return versions, reflect.TypeFor[v1beta4.InitConfiguration]()
	case "JoinConfiguration":
		return versions, reflect.TypeFor[v1beta4.JoinConfiguration]()
	case "KubeletConfiguration":
		return []string{"kubelet.config.k8s.io/v1beta1"}, reflect.TypeFor[kubeletv1beta1.KubeletConfiguration]()
	case "KubeProxyConfiguration":
		return []string{"kubeproxy.config.k8s.io/v1alpha1"}, reflect.TypeFor[proxyv1alpha1.KubeProxyConfiguration]()
	}
	return versions, reflect.TypeFor[v1beta4.ClusterConfiguration]()
}

// fieldTypes maps the names of a struct's fields to their types. It includes those that
// v1beta4 has dropped, which the kubeadm package converts.
func fieldTypes(of reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, fieldTypes(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	if former, ok := map[reflect.Type]string{
		reflect.TypeFor[v1beta4.APIServer]():            "timeoutForControlPlane",
		reflect.TypeFor[v1beta4.DNS]():                  "type",
		reflect.TypeFor[v1beta4.Discovery]():            "timeout",
		reflect.TypeFor[v1beta4.ClusterConfiguration](): "useHyperKubeImage",
	}[of]; ok {
		fields[former] = reflect.TypeFor[string]()
	}
	return fields
}

// tidier undoes what `sealos gen` does to kubeadm's documents.
type tidier struct {
	t                          *translator
	recased, emptied, repeated bool
}

func (t *translator) tidyKubeadm(doc *yaml.Node, fields reflect.Type, kind string) tidier {
	d := tidier{t: t}
	d.value(doc, fields, kind)
	return d
}

func (d tidier) String() string {
	var done []string
	if d.recased {
		done = append(done, "keys are read in kubeadm's spelling")
	}
	if d.emptied {
		done = append(done, "empty values are left out")
	}
	if d.repeated {
		done = append(done, "repeated list entries count once")
	}
	return strings.Join(done, "; ")
}

func (d *tidier) value(n *yaml.Node, of reflect.Type, path string) {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	switch {
	case reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case n.Kind == yaml.MappingNode && of.Kind() == reflect.Struct:
		d.fields(n, fieldTypes(of), path)
	case n.Kind == yaml.MappingNode && of == reflect.TypeFor[[]v1beta4.Arg]():
		var kept []*yaml.Node
		for flag, value := range pairs(n) {
			if isEmpty(value) {
				d.emptied = true
			} else {
				kept = append(kept, flag, value)
			}
		}
		n.Content = kept
	case n.Kind == yaml.SequenceNode && of.Kind() == reflect.Slice:
		seen := map[string]bool{}
		for i, item := range n.Content {
			d.value(item, of.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
		n.Content = slices.DeleteFunc(n.Content, func(item *yaml.Node) bool {
			id := spelling(item)
			again := seen[id]
			seen[id], d.repeated = true, d.repeated || again
			return again
		})
	}
}

func (d *tidier) fields(n *yaml.Node, fields map[string]reflect.Type, path string) {
	names := slices.Sorted(maps.Keys(fields))
	tidy := mapping(n.Line)
	for key, value := range pairs(n) {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Value) })
		if i < 0 && !isEmpty(value) {
			d.t.notice(key.Line, path, "the field %.80q is not used, as Kubernetes has none of that name now%s", key.Value, didYouMean(key.Value, names))
			continue
		}
		if i >= 0 {
			d.value(value, fields[names[i]], path+"."+names[i])
		}
		// To kubeadm an empty list of taints is not the same as none.
		if i < 0 || isEmpty(value) && (names[i] != "taints" || value.Kind != yaml.SequenceNode) {
			d.emptied = true
			continue
		}
		if earlier := removeKey(tidy, names[i]); earlier != nil {
			d.t.notice(earlier.Line, path+"."+names[i], "is not used: it is given again, in another case")
		}
		d.recased = d.recased || names[i] != key.Value
		tidy.Content = append(tidy.Content, text(names[i], key.Line), value)
	}
	n.Content = tidy.Content
}

// spelling is equal for values that are written alike.
func spelling(n *yaml.Node) string {
	parts := []string{fmt.Sprintf("%q", n.Value)}
	for _, inner := range n.Content {
		parts = append(parts, spelling(inner))
	}
	return "(" + strings.Join(parts, " ") + ")"
}
