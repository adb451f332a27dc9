package scan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/apps/shell"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// kustomization has the fields that can bring in an image. Kustomize's own library is of no use
// here, since it fetches whatever a file names by an address.
type kustomization struct {
	Resources, Bases, Components, PatchesStrategicMerge []string
	Patches, PatchesJSON6902                            []struct{ Path, Patch string }
	ConfigMapGenerator                                  []struct{ Literals []string }
	Images                                              []renaming
	HelmCharts, Replacements, Generators, Transformers  []any
}

type renaming struct{ Name, NewName, NewTag, TagSuffix, Digest string }

func (s *search) kustomizeFolder(call shell.Call, dir string) {
	s.usesKustomize = true
	if !s.kustomize(call.Path(dir), nil) {
		s.unseen(call, "-k "+dir)
	}
}

// kustomize searches a folder that the given ones include, and reports whether it has a kustomization.
func (s *search) kustomize(dir string, within []string) bool {
	for _, name := range kustomizationNames {
		name = path.Join(dir, name)
		content, ok := s.read(name)
		if !ok {
			continue
		}
		const maxDepth = 8
		var k kustomization
		if err := yaml.Unmarshal([]byte(content), &k); err != nil || slices.Contains(within, dir) || len(within) > maxDepth {
			s.warn(name, "it is not a kustomization that the search can follow; if it names an image, %s", listCure)
			return true
		}
		s.customized[name] = true
		before := len(s.Images)
		s.kustomization(name, k, append(within, dir))
		for i, found := range s.Images[before:] {
			s.Images[before+i] = renamed(found, k.Images)
		}
		return true
	}
	return false
}

func (s *search) kustomization(name string, k kustomization, within []string) {
	parts := slices.Concat(k.Resources, k.Bases, k.Components, k.PatchesStrategicMerge)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJSON6902) {
		parts = append(parts, cmp.Or(patch.Path, patch.Patch+"\n"))
	}
	for _, part := range parts {
		at := path.Join(path.Dir(name), part)
		if strings.Contains(part, "\n") {
			s.doubt(name, s.objects(name, part))
		} else if content, ok := s.read(at); ok {
			s.customized[at] = true
			s.doubt(at, s.objects(at, content))
		} else if !s.kustomize(at, within) {
			s.warn(name, "the search for images does not see %s; if that names an image, %s", shown(part), listCure)
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		s.words(name, "", generator.Literals...)
	}
	if len(slices.Concat(k.HelmCharts, k.Replacements, k.Generators, k.Transformers)) > 0 {
		s.warn(name, "the search for images does not follow charts, replacements and plugins of kustomize; if they name an image, %s", listCure)
	}
	// A component renames the images of whatever includes it.
	for _, to := range k.Images {
		if to.NewTag != "" || to.Digest != "" {
			s.mention(name, "image", renamed(Found{Written: to.Name}, []renaming{to}).Written)
		}
	}
}

func renamed(found Found, renamings []renaming) Found {
	for _, to := range renamings {
		repository, version := found.Written, ""
		if at := strings.IndexAny(path.Base(repository), ":@"); at >= 0 {
			at += len(repository) - len(path.Base(repository))
			repository, version = repository[:at], repository[at:]
		}
		if repository != to.Name {
			continue
		}
		switch {
		case to.Digest != "":
			version = "@" + to.Digest
		case to.NewTag != "":
			version = ":" + to.NewTag
		default:
			version += to.TagSuffix
		}
		written := cmp.Or(to.NewName, repository) + version
		if name, err := fullName(written); err == nil {
			found.Name, found.Written = name, written
		}
	}
	return found
}
