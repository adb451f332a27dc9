package clusterfile

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/distribution/reference"
	"go.yaml.in/yaml/v3"
)

// Digest identifies the data, as sha256:hex. It is the same for a Config from
// the record, which has only the digest.
func (s ConfigSpec) Digest() string {
	if s.DataDigest != "" {
		return s.DataDigest
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(s.Data)))
}

func strategyNames() []string {
	return []string{string(StrategyOverride), string(StrategyMerge), string(StrategyInsert), string(StrategyAppend)}
}

// configPath is where problems with Configs[i] are reported.
func configPath(i int) string { return item(kindConfig, i) }

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// validate also claims the name among those of the document's kind.
func (m DocumentMetadata) validate(names map[string]string, document string, r *report) {
	at := document + ".metadata.name"
	if strings.TrimSpace(m.Name) == "" {
		r.add(at, "must not be empty")
	} else if len(m.Name) > maxDocumentName || hasControl(m.Name) {
		r.add(at, "must be one line of at most %d characters", maxDocumentName)
	} else if first := claim(names, m.Name, at); first != "" {
		r.add(at, "the name %s is used twice%s; choose another", quote(m.Name), r.seeAlso(first))
	}
}

// validate also cleans Path, and spells Match as images does.
func (s *ConfigSpec) validate(images []string, addons Addons, parent string, r *report) {
	s.validatePath(parent+".path", r)
	if _, isAddon := addons.Versions()[s.Match]; s.Match != "" && !isAddon {
		s.validateMatch(images, parent+".match", r)
	}
	validateChoice(s.Strategy, "strategy", strategyNames(), parent+".strategy", r)
	switch {
	case s.DataDigest != "" && s.Data != "":
		r.add(parent+".dataDigest", "stands for data in a cluster's record; remove it, now that there is data")
	case s.DataDigest != "" && !digestPattern.MatchString(s.DataDigest):
		r.add(parent+".dataDigest", "must be sha256: and 64 hexadecimal digits; to give the text, use data")
	case s.DataDigest == "" && s.Strategy == StrategyMerge:
		validateMergeData(s.Data, parent+".data", r)
	}
}

func (s *ConfigSpec) validatePath(at string, r *report) {
	clean := strings.TrimPrefix(path.Clean("/"+s.Path), "/")
	switch {
	case hasControl(s.Path) || strings.Contains(s.Path, `\`):
		r.add(at, "%s must be on one line, with / between folders", quote(s.Path))
	case climbs(s.Path):
		r.add(at, "%s must stay inside the image; write it from the image's root, without ..", quote(s.Path))
	case clean == "" || strings.HasSuffix(s.Path, "/"):
		r.add(at, "%s must name a file of the image, such as manifests/app.yaml", quote(s.Path))
	default:
		s.Path = clean
	}
}

func (s *ConfigSpec) validateMatch(images []string, at string, r *report) {
	wanted, ok := validateImage(s.Match, at, r)
	if !ok || len(images) == 0 {
		return
	}
	for _, image := range images {
		if name, err := fullImageName(image); err == nil && name == wanted {
			s.Match = image
			return
		}
	}
	// Without its tag, a name goes on matching from one version to the next.
	named := slices.DeleteFunc(slices.Clone(images), func(image string) bool {
		name, err := reference.ParseNormalizedNamed(image)
		return err != nil || (reference.FamiliarName(name) != s.Match && name.Name() != s.Match)
	})
	if len(named) == 1 {
		s.Match = named[0]
		return
	}
	r.add(at, "must be in spec.image: %v", unknown("image", s.Match, images))
}

// validateMergeData never repeats the text, which may hold a password.
func validateMergeData(data, at string, r *report) {
	const rule = "must be one YAML map (key: value) for the strategy merge"
	docs, err := parseYAML(data)
	docs = slices.DeleteFunc(docs, isNull)
	switch {
	case err != nil:
		r.add(at, "%s, and is not valid YAML; check its indentation and quotes", rule)
	case len(docs) != 1 || docs[0].Kind != yaml.MappingNode:
		r.add(at, "%s; for other text use override, insert or append", rule)
	case docs[0].Decode(new(map[string]any)) != nil:
		r.add(at, "%s, with each key once; put a value that starts with { in quotes", rule)
	}
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func climbs(name string) bool { return slices.Contains(strings.Split(name, "/"), "..") }
