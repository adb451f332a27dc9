package kube

import (
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// OwnObjects reads one of Slipway's own manifests, and gives each object the OwnerLabel.
func OwnObjects(manifest string) (objects []*Object, _ error) {
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		object := &Object{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			return nil, err
		}
		object.SetLabels(map[string]string{OwnerLabel: OwnerName})
		objects = append(objects, object)
	}
	return objects, nil
}

// Holds reports whether stored, which may be nil, has all that wanted has. It may have more, from the
// server's defaults or from the user.
func Holds(stored, wanted *Object) bool { return stored != nil && holds(stored.Object, wanted.Object) }

func holds(stored, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for key, value := range wanted {
			if !holds(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := stored.([]any)
		for _, value := range wanted {
			if !slices.ContainsFunc(items, func(item any) bool { return holds(item, value) }) {
				return false
			}
		}
		return true
	}
	return stored == wanted
}
