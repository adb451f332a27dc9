package storage

import (
	"bytes"
	"embed"
	"encoding/json"
	"slices"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/cluster/kube"
)

//go:embed assets
var assets embed.FS

// objects is all that Slipway puts into a cluster for storage.
type objects struct {
	provisioner []*kube.Object
	class       *kube.Object
	// mark is written last, and says that the class has been made.
	mark *kube.Object
}

func (s Spec) objects() (objects, error) {
	provisioner, err := s.render("provisioner.yaml.tmpl")
	if err != nil {
		return objects{}, err
	}
	rest, err := s.render("class.yaml.tmpl")
	if err != nil {
		return objects{}, err
	}
	return objects{provisioner: provisioner, class: rest[0], mark: rest[1]}, nil
}

func (s Spec) render(name string) ([]*kube.Object, error) {
	parsed, err := template.New(name).Funcs(template.FuncMap{
		"json": func(text string) (string, error) {
			quoted, err := json.Marshal(text)
			return string(quoted), err
		},
		"asset": func(name string) (string, error) {
			content, err := assets.ReadFile("assets/" + name)
			return string(content), err
		},
	}).ParseFS(assets, "assets/"+name)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, s); err != nil {
		return nil, err
	}
	var rendered []*kube.Object
	for document := range strings.SplitSeq(text.String(), "\n---\n") {
		object := &kube.Object{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			return nil, err
		}
		object.SetLabels(map[string]string{kube.OwnerLabel: kube.OwnerName})
		rendered = append(rendered, object)
	}
	return rendered, nil
}

// holds reports whether stored JSON has all that wanted has. It may have more, from the server's
// defaults or from the user.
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
