package scan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	onARegistry = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]+(:[0-9]+)?/`)
	releaseTag  = regexp.MustCompile(`^(latest$|v?[0-9]|[0-9a-f]{64}$)`)
	dottedTag   = regexp.MustCompile(`^v?[0-9]+\.[0-9]+`)
)

// NotEmbedded is the warning for one of Result.Mentions that cannot be fetched.
func (f Found) NotEmbedded(cause error) string {
	return fmt.Sprintf("%s: %q looks like an image, and is not embedded (%v); if the cluster will not pull it, list it in %s", f.Place, f.Written, cause, IgnoreFile)
}

// mentions looks at the fields of one object, which holder names, for images that an operator may start.
func (s *search) mentions(place, holder string, object map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		switch value := object[key].(type) {
		case string:
			label := key
			if name, _ := object["name"].(string); key == "value" {
				label = name
			} else if key == "default" || strings.HasSuffix(strings.ToLower(holder), "images") {
				label = holder
			}
			// A description may give examples.
			if key != "image" && key != "description" {
				s.text(place, label, value)
			}
		case []any:
			var texts []string
			for _, item := range value {
				if text, ok := item.(string); ok {
					texts = append(texts, text)
				}
			}
			s.words(place, key, texts...)
		case map[string]any:
			// A webhook may take the image of a sidecar from these.
			annotations, _ := value["annotations"].(map[string]any)
			for name, annotation := range annotations {
				if text, ok := annotation.(string); ok && saysImage(name) {
					s.words(place, name, text)
				}
			}
		}
	}
	repository := cmp.Or(scalar(object["repository"]), scalar(object["image"]))
	if tag := cmp.Or(scalar(object["tag"]), scalar(object["version"])); repository != "" && tag != "" && (object["tag"] != nil || hasHost.MatchString(repository)) {
		if registry, _ := object["registry"].(string); registry != "" {
			repository = registry + "/" + repository
		}
		if object["image"] != nil {
			holder = "image"
		}
		s.mention(place, holder, repository+":"+tag)
	}
}

// scalar is empty for all but a string or a number.
func scalar(value any) string {
	switch value.(type) {
	case string, float64, int64:
		return fmt.Sprint(value)
	}
	return ""
}

// text takes a value that may be a whole file, such as a ConfigMap has.
func (s *search) text(place, label, content string) {
	if saysImage(content) && strings.ContainsAny(content, "\n{") {
		before := s.inText
		s.inText = true
		_ = s.objects(place, content) // it need not be YAML
		s.inText = before
	}
	if strings.Contains(strings.TrimSpace(content), "\n") {
		label = ""
	}
	s.words(place, label, content)
}

// words goes by the label, and by the word before each, which may be a flag or a key.
func (s *search) words(place, label string, texts ...string) {
	var previous string
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=,;|"'[]{}()`, r) }) {
			if word != ":" {
				s.mention(place, label+" "+previous, word)
				previous = word
			}
			// A name is no label, whatever it is called.
			if isVersioned(word) {
				previous = ""
			}
		}
	}
}

func saysImage(label string) bool { return strings.Contains(strings.ToLower(label), "image") }

// mention takes a value, and the name of the flag, variable or field that has it.
func (s *search) mention(place, label, written string) {
	if hasHost.MatchString(written) && strings.HasSuffix(strings.ToLower(strings.TrimSpace(label)), "image") && !s.inText {
		s.untagged(place, written)
	}
	if !isVersioned(written) || strings.Contains(written, unknown) || !plainlyAnImage(label, written) {
		return
	}
	name, _ := fullName(written) // isVersioned has read it
	s.Mentions = append(s.Mentions, Found{Name: name, Written: written, Place: place, Mentioned: true})
}

// plainlyAnImage rules out host:port, key:value and the like, which are valid names too.
func plainlyAnImage(label, written string) bool {
	const lowestUsualPort = 80
	colon := strings.LastIndex(written, ":")
	repository, tag := written[:colon], written[colon+1:]
	if strings.Contains(repository, "/") {
		return saysImage(label) || dottedTag.MatchString(tag) || onARegistry.MatchString(repository) && releaseTag.MatchString(tag)
	}
	port, err := strconv.ParseUint(tag, 10, 16)
	isAddress := err == nil && (port >= lowestUsualPort || strings.Contains(repository, "."))
	return saysImage(label) && !isAddress
}
