package inventory

import (
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Declarations reads each YAML or JSON file as far as it is one. A chart's templates are Helm's to account for.
func Declarations(files []image.File) Declared {
	const largest, sniffed = 16 << 20, 4096
	declared := Declared{}
	for _, file := range files {
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file.Path)) || file.Size > largest || strings.Contains(file.Path, "/templates/") {
			continue
		}
		reader, err := file.Open()
		if err != nil {
			continue // unpacking it has failed too
		}
		for decoder := yaml.NewYAMLOrJSONDecoder(reader, sniffed); ; {
			var object metav1.PartialObjectMetadata
			if decoder.Decode(&object) != nil {
				break
			}
			declared[declaration{object.Kind, object.Namespace, object.Name}] = true
		}
		_ = reader.Close()
	}
	return declared
}
