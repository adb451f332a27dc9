package scan

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/render"
)

const templateSuffix = ".tmpl"

var (
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// variable finds both .NAME and, as index takes it, "NAME".
	variable   = regexp.MustCompile(`[."]([A-Za-z_]\w*)`)
	onlyAField = regexp.MustCompile(`^\{\{-?\s*(?:\.Env)?\.(\w+)\s*-?\}\}$`)
	imageLine  = regexp.MustCompile(`(?m)^(?:[^#\n]*[\s{,"])?image"?:[ \t]*["']?([^\s"',}#]+)`)
	overrides  = regexp.MustCompile(`(?m)^images:`)
)

func (s *search) manifest(name string) error {
	plain, isTemplate := strings.CutSuffix(name, templateSuffix)
	_, replaced := s.files[name+templateSuffix]
	// Names such as ._app.yaml are what macOS leaves on foreign disks.
	if replaced || strings.Contains(name, "/._") || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(plain))) {
		return nil
	}
	content, err := s.files[name].Text()
	if err != nil {
		return err
	}
	if strings.HasPrefix(path.Base(name), "kustomization.") && overrides.MatchString(content) {
		s.warn(name, "the names that kustomize makes are not worked out; %s", listCure)
	}
	if isTemplate {
		return s.template(name, content)
	}
	err = s.objects(name, content)
	if err != nil && action.MatchString(content) {
		s.warn(name, "it has {{ }} and will not be rendered, as its name does not end in %s", templateSuffix)
		s.lines(name, action.ReplaceAllString(content, unknown), true)
		return nil
	}
	return err
}

// template renders with a stand-in for each variable that the image leaves to apply.
func (s *search) template(name, content string) error {
	env := maps.Clone(s.env)
	rendered, err := renderWith(name, content, env)
	for err != nil && addUnknown(env, content, err) {
		rendered, err = renderWith(name, content, env)
	}
	if err == nil {
		err = s.objects(name, rendered)
	}
	if len(env) == len(s.env) {
		return err
	}

	// The stand-ins may have spoilt the text, or hidden a branch that apply will take.
	s.lines(name, action.ReplaceAllStringFunc(content, func(text string) string {
		if field := onlyAField.FindStringSubmatch(text); field != nil && s.env[field[1]] != "" {
			return s.env[field[1]]
		}
		return unknown
	}), err != nil)
	return nil
}

func renderWith(name, content string, env map[string]string) (string, error) {
	data := map[string]any{}
	for name, value := range env {
		data[name] = value
	}
	data["Env"] = env
	return render.Text(name, content, data, render.Options{})
}

// addUnknown gives a stand-in to a variable of the template that an error names. Others must stay
// unset, so that their defaults apply.
func addUnknown(env map[string]string, content string, failure error) bool {
	named := variable.FindAllStringSubmatch(strings.ReplaceAll(failure.Error(), " ", ` "`), -1)
	for _, used := range variable.FindAllStringSubmatch(strings.Join(action.FindAllString(content, -1), " "), -1) {
		name := used[1]
		if _, set := env[name]; !set && name != "Env" && slices.ContainsFunc(named, func(word []string) bool { return word[1] == name }) {
			env[name] = unknown
			return true
		}
	}
	return false
}

// lines searches text that cannot be read as YAML.
func (s *search) lines(place, content string, warnOfUnknown bool) {
	for _, match := range imageLine.FindAllStringSubmatch(content, -1) {
		if written := match[1]; warnOfUnknown || !strings.Contains(written, unknown) {
			s.imageField(place, "", written)
		}
	}
}
