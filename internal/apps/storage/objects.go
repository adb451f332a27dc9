package storage

import (
	"bytes"
	"embed"
	"encoding/json"
	"text/template"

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
	return kube.OwnObjects(text.String())
}
