package clusterfile

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/output/suggest"
)

// APIVersion is the version of Slipway's own format.
const APIVersion = "slipway/v1"

const (
	kindCluster = "Cluster"
	kindConfig  = "Config"
	kindPlugin  = "Plugin"
)

// readV1 decodes the documents of a slipway/v1 file.
func readV1(docs []*yaml.Node, r *report) *Clusterfile {
	var (
		c         *Clusterfile
		configs   []Config
		plugins   []Plugin
		overrides kubeadm.Overrides
		seen      = map[string]*yaml.Node{}
	)
	for _, doc := range docs {
		kind, line := identify(doc, r)
		if first, repeated := seen[kind]; repeated {
			_, firstLine := lookup(first, "kind")
			r.addAt(line, "kind", "a second %s document (see line %d); a file holds only one", kind, firstLine)
			continue
		}
		switch kind {
		case "":
			continue
		case kindConfig:
			configs = append(configs, readConfig(doc, configPath(len(configs)), r))
			continue
		case kindPlugin:
			var plugin Plugin
			readDocument(doc, &plugin, kindPlugin, pluginPath(len(plugins)), r)
			plugins = append(plugins, plugin)
			continue
		case kindCluster:
			if cluster := new(Clusterfile); readDocument(doc, cluster, kindCluster, "", r) {
				c = cluster
			}
		default:
			r.addAll(overrides.Add(doc))
		}
		seen[kind] = doc
	}
	if c == nil {
		if len(r.problems) == 0 {
			r.addAt(1, "", "the file has no Cluster document; start one with apiVersion: %s and kind: Cluster", APIVersion)
		}
		return nil
	}

	c.Configs, c.Plugins, c.overrides = configs, plugins, overrides
	if doc := seen["ClusterConfiguration"]; doc != nil {
		pod, service := overrides.Subnets()
		adoptSubnet(&c.Spec.Network.PodSubnet, pod, "podSubnet", doc, r)
		adoptSubnet(&c.Spec.Network.ServiceSubnet, service, "serviceSubnet", doc, r)
	}
	return c
}

// identify returns the kind that a document should be read as, or "" for none.
func identify(doc *yaml.Node, r *report) (kind string, line int) {
	if doc.Kind != yaml.MappingNode {
		r.addAt(doc.Line, "", "a document must hold fields, starting with apiVersion and kind")
		return "", 0
	}
	known := append([]string{kindCluster, kindConfig, kindPlugin}, kubeadm.Kinds()...)
	kind, line = lookup(doc, "kind")
	if slices.Contains(known, kind) {
		return kind, line
	}
	version, _ := lookup(doc, "apiVersion")
	if kind == "" {
		if version == APIVersion {
			return kindByFields(doc), line // decoding will name the missing or misspelt field
		}
		r.addAt(line, "kind", "is required: one of %s", strings.Join(known, ", "))
		return "", 0
	}
	r.addAt(line, "kind", "%v", unknown("kind", kind, known))
	if meant, _ := suggest.Nearest(kind, known); meant == kindCluster && version == APIVersion {
		r.faulty["kind"] = true
		return kindCluster, line
	}
	return "", 0
}

// kindByFields guesses the kind of a document that names none.
func kindByFields(doc *yaml.Node) string {
	if path, _ := lookup(doc, "spec.path"); path != "" {
		return kindConfig
	}
	if data, _ := lookup(doc, "spec.data"); data != "" {
		return kindPlugin
	}
	return kindCluster
}

func readConfig(doc *yaml.Node, path string, r *report) Config {
	var config Config
	readDocument(doc, &config, kindConfig, path, r)
	if data := path + ".spec.data"; !r.given(data) && !r.given(path+".spec.dataDigest") {
		r.add(data, `is required; for an empty file write data: ""`)
	}
	return config
}

// readDocument decodes a document of one of our kinds, and reports whether it is of our version.
func readDocument[T Clusterfile | Config | Plugin](doc *yaml.Node, target *T, kind, path string, r *report) bool {
	// Another version has other fields, so checking them would only mislead.
	version, line := lookup(doc, "apiVersion")
	if version != "" && version != APIVersion {
		r.addAt(line, child(path, "apiVersion"), "this Slipway reads %s, not %s; correct it, or upgrade Slipway if the format is newer", APIVersion, quote(version))
		r.faulty[path] = true
		return false
	}
	r.lines[path] = doc.Line
	decoder{r}.object(doc, reflect.ValueOf(target).Elem(), path)
	if version != APIVersion {
		r.add(child(path, "apiVersion"), "must be %s", APIVersion)
	}
	if named, _ := lookup(doc, "kind"); named != kind {
		r.add(child(path, "kind"), "must be %s", kind)
	}
	return true
}
