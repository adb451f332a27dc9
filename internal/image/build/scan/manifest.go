package scan

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/render"
)

const templateSuffix = ".tmpl"

var (
	action     = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	variable   = regexp.MustCompile(`[\s({$-](?:\.Env)?\.(\w+)`)
	notSet     = regexp.MustCompile(`(\w+)"? is not set`)
	onlyAField = regexp.MustCompile(`^\{\{-?\s*(?:\.Env)?\.(\w+)\s*-?\}\}$`)
	imageLine  = regexp.MustCompile(`(?m)^(?:[^#\n]*[\s{,"])?image"?:[ \t]*["']?([^\s"',}#]+)`)
)

// manifests leaves out the files that kustomize reads, whose images it may rename.
func (s *search) manifests() {
	names := s.files.under(ManifestsDir)
	for _, name := range names {
		if !s.usesKustomize && slices.Contains(kustomizationNames, path.Base(renderedName(name))) {
			s.kustomize(path.Dir(name), nil)
		}
	}
	for _, name := range names {
		if !s.customized[renderedName(name)] {
			s.note(name, s.manifest(name))
		}
	}
}

func (s *search) manifest(name string) error {
	plain, isTemplate := strings.CutSuffix(name, templateSuffix)
	if _, replaced := s.files[name+templateSuffix]; replaced || !isManifest(plain) {
		return nil
	}
	content, err := s.files[name].Text()
	if err != nil {
		return err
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

// render renders with a stand-in for each variable that the image leaves to apply. Only those
// that an error names get one, so that the defaults of the others apply.
func (s *search) render(name, content string) (rendered string, standIns bool, err error) {
	env := maps.Clone(s.env)
	rendered, err = renderWith(name, content, env)
	for err != nil {
		lacking := notSet.FindStringSubmatch(err.Error())
		if lacking == nil || env[lacking[1]] != "" {
			break
		}
		env[lacking[1]] = unknown
		rendered, err = renderWith(name, content, env)
	}
	return rendered, len(env) > len(s.env), err
}

func (s *search) template(name, content string) error {
	rendered, standIns, err := s.render(name, content)
	if err == nil {
		err = s.objects(name, rendered)
	}
	fault, isFault := errors.AsType[*render.Error](err)
	switch {
	case isFault && strings.HasPrefix(fault.Message, "not a valid template"), isFault && !s.needsApply(content):
		return fmt.Errorf("line %d: %s", fault.Line, fault.Message)
	case !s.needsApply(content) && !standIns:
		return err
	}

	// Apply may take other branches, and the stand-ins may have spoilt the text.
	s.lines(name, action.ReplaceAllStringFunc(content, func(text string) string {
		if field := onlyAField.FindStringSubmatch(text); field != nil && s.env[field[1]] != "" {
			return s.env[field[1]]
		}
		return unknown
	}), err != nil)
	return nil
}

// needsApply reports whether a template uses a variable that has no value yet.
func (s *search) needsApply(content string) bool {
	used := variable.FindAllStringSubmatch(strings.Join(action.FindAllString(content, -1), " "), -1)
	return slices.ContainsFunc(used, func(match []string) bool { return s.env[match[1]] == "" })
}

func renderWith(name, content string, env map[string]string) (string, error) {
	data := map[string]any{}
	for name, value := range env {
		data[name] = value
	}
	data["Env"] = env
	return render.Text(name, content, data, render.Options{Getenv: func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}})
}

// lines searches text that cannot be read as YAML. If nothing else has searched it, every image
// field counts as a container's.
func (s *search) lines(place, content string, onlySearch bool) {
	for _, match := range imageLine.FindAllStringSubmatch(content, -1) {
		if written := match[1]; onlySearch || isVersioned(written) && !strings.Contains(written, unknown) {
			s.add(place, written)
		}
	}
}
