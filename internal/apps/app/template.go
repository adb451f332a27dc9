package app

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/render"
	"github.com/slipway/slipway/internal/image"
)

// isTemplate leaves out charts/, whose templates are Helm's.
func isTemplate(path string) bool {
	folder, _, _ := strings.Cut(path, "/")
	return strings.HasSuffix(path, ".tmpl") && !strings.HasSuffix(path, "/.tmpl") && slices.Contains([]string{"etc", "scripts", "manifests"}, folder)
}

// render replaces each template with its result, and lists the results that may hold a secret.
func (t tree) render(env Env) (private []string, err error) {
	all := env.all()
	options := render.Options{Getenv: func(name string) (string, bool) {
		value, set := all[name]
		return value, set
	}}
	var problems []error
	for _, path := range slices.Sorted(maps.Keys(t)) {
		if !isTemplate(path) {
			continue
		}
		source, err := t[path].ReadAll(maxText)
		if err != nil {
			return nil, err
		}
		// Anew for each, since a template can change what it is given.
		data := map[string]any{"Env": map[string]string(maps.Clone(all))}
		for name, value := range all {
			data[name] = value
		}
		text, err := render.Text(path, string(source), data, options)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		result := image.NewFile(strings.TrimSuffix(path, ".tmpl"), t[path].Mode, []byte(text))
		if env.showsIn(string(source), text) {
			result.Mode &= 0o700
			private = append(private, result.Path)
		}
		delete(t, path)
		t[result.Path] = result
	}
	return private, errors.Join(problems...)
}

// showsIn reports whether a template names a secret, or has come by one in another way.
func (e Env) showsIn(source, result string) bool {
	for name := range e.Secrets {
		if strings.Contains(source, name) {
			return true
		}
	}
	return e.masker().Text(result) != result
}
