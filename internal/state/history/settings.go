package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// setting names one thing that a Clusterfile can change by itself.
type setting struct {
	// node is empty for the whole cluster.
	node string
	// name is empty for the node's being in the cluster.
	name string
}

// settings has a value, which is never empty, for all that a Clusterfile sets.
type settings map[setting]string

// personal reports whether a field may differ between two operators' files for the same cluster.
func personal(path, field string) bool {
	return slices.Contains(map[string][]string{
		"spec":            {"ssh", "engine", "skipChecks"},
		"spec.api":        {"port"},
		"spec.files":      {"from"},
		"spec.secretEnv":  {"fromEnv", "fromFile"},
		"spec.registries": {"username", "passwordEnv", "passwordFile"},
	}[path], field)
}

// settingsOf takes a Clusterfile apart, so that an edit of one label, variable or flag leaves the others as they are.
func settingsOf(file *clusterfile.Clusterfile) (settings, error) {
	text, err := file.Redacted()
	if err != nil {
		return nil, err
	}
	all := settings{}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document map[string]any
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		all.addDocument(document)
	}
	for _, host := range file.Hosts() {
		all.addHost(host, file.Spec)
	}
	return all, nil
}

func (s settings) addDocument(document map[string]any) {
	kind, _ := document["kind"].(string)
	switch kind {
	case "Cluster":
		spec, _ := document["spec"].(map[string]any)
		delete(spec, "hosts")
		s.add("spec", spec)
	case "Config", "Plugin":
		metadata, _ := document["metadata"].(map[string]any)
		s.set(fmt.Sprint(kind, " ", metadata["name"]), document["spec"])
	default:
		delete(document, "apiVersion")
		delete(document, "kind")
		s.add(kind, document)
	}
}

func (s settings) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range slices.Sorted(maps.Keys(value)) {
			if !personal(path, field) {
				s.add(path+"."+field, value[field])
			}
		}
	case []any:
		for _, item := range value {
			name := nameIn(path, item)
			if fields, isObject := item.(map[string]any); isObject && name != "" {
				maps.DeleteFunc(fields, func(field string, _ any) bool { return personal(path, field) })
			}
			s.set(strings.TrimSpace(path+" "+name), item)
		}
	default:
		s.set(path, value)
	}
}

// set appends, since the items of a list may share a name, or have none.
func (s settings) set(name string, value any) {
	encoded, err := json.Marshal(value)
	if err != nil { // a key that is not text
		encoded = fmt.Append(nil, value)
	}
	s[setting{name: name}] += string(encoded)
}

// nameIn returns what tells an item from the others in its list. Names are kept and shown, so free text is never one.
func nameIn(list string, item any) string {
	if fields, isObject := item.(map[string]any); isObject {
		for _, field := range []string{"name", "host", "to", "ip"} {
			if name, found := fields[field].(string); found {
				return name
			}
		}
	}
	text, _ := item.(string)
	switch {
	case list == "spec.env":
		text, _, _ = strings.Cut(text, "=")
	case list == "spec.image":
		text, _, _ = strings.Cut(text, "@")
		if tag := strings.LastIndex(text, ":"); tag > strings.LastIndex(text, "/") {
			text = text[:tag]
		}
	case list != "spec.kernelModules" && !strings.HasSuffix(list, "SANs"):
		return ""
	}
	return text
}

func (s settings) addHost(host clusterfile.Host, spec clusterfile.Spec) {
	node := host.Name
	if host.Address != "" {
		if node = host.Address; host.Port != 22 && host.Port != 0 {
			node = net.JoinHostPort(node, strconv.Itoa(host.Port))
		}
	}
	s[setting{node: node}] = "present"
	own := func(kind string, values, inherited map[string]string) {
		for key, value := range values {
			if shared, found := inherited[key]; !found || shared != value {
				s[setting{node, kind + " " + key}] = "=" + value
			}
		}
	}
	own("label", host.Labels, nil)
	own("env", host.Env, spec.Env)
	own("sysctl", host.Sysctls, spec.Sysctls)
	own("kubelet flag", host.KubeletArgs, nil)
	for _, taint := range host.Taints {
		s[setting{node, "taint " + taint.Key + ":" + taint.Effect}] = "=" + taint.Value
	}
	if host.GPU != "" {
		s[setting{node, "gpu"}] = string(host.GPU)
	}
	if host.IsMaster() && host.IsWorker() {
		s[setting{node, "role node"}] = "present"
	}
}
