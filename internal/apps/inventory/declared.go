package inventory

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image"
)

// Declared has the objects of an image's plain manifests. Their namespace is empty if the command gives it.
type Declared map[declaration]bool

type declaration struct{ kind, namespace, name string }

// Has reports whether a manifest describes the object.
func (d Declared) Has(live *kube.Object) bool {
	return d[declaration{live.GetKind(), live.GetNamespace(), live.GetName()}] || d[declaration{live.GetKind(), "", live.GetName()}]
}

// Declarations lists what the manifests describe.
func Declarations(manifests []*kube.Object) Declared {
	declared := Declared{}
	for _, object := range manifests {
		declared[declaration{object.GetKind(), object.GetNamespace(), object.GetName()}] = true
	}
	return declared
}

// Manifests reads each YAML or JSON file as far as it is one. A chart's templates are Helm's to account for.
func Manifests(files []image.File) (objects []*kube.Object) {
	const largest, sniffed = 16 << 20, 4096
	for _, file := range files {
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file.Path)) || file.Size > largest || strings.Contains(file.Path, "/templates/") {
			continue
		}
		reader, err := file.Open()
		if err != nil {
			continue // unpacking it has failed too
		}
		for decoder := yaml.NewYAMLOrJSONDecoder(reader, sniffed); ; {
			object := &kube.Object{}
			if decoder.Decode(&object.Object) != nil {
				break
			}
			objects = append(objects, object)
		}
		_ = reader.Close()
	}
	return objects
}
