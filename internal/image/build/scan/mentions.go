package scan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	onARegistry = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]+(:[0-9]+)?/`)
	releaseTag  = regexp.MustCompile(`^(latest$|v?[0-9]|[0-9a-f]{64}$)`)
	dottedTag   = regexp.MustCompile(`^v?[0-9]+\.[0-9]+`)
)

// NotEmbedded is the warning for one of Result.Mentions.
func (f Found) NotEmbedded() string {
	return fmt.Sprintf("%s: %q looks like an image, and is not embedded; if the cluster will pull it, %s", f.Place, f.Written, listCure)
}

// mentions looks at the fields of one object, which holder names, for images that an operator may start.
func (s *search) mentions(place, holder string, object map[string]any) {
	for key, value := range object {
		switch value := value.(type) {
		case string:
			if name, _ := object["name"].(string); key == "value" && holder == "env" {
				s.mention(place, name, value)
			} else if key != "image" && saysImage(key) {
				s.mention(place, key, value)
			}
		case []any:
			if key == "args" || key == "command" || saysImage(key) {
				s.arguments(place, key, value)
			}
		}
	}
	if repository, ok := object["repository"].(string); ok && object["tag"] != nil {
		if registry, _ := object["registry"].(string); registry != "" {
			repository = registry + "/" + repository
		}
		s.mention(place, holder, fmt.Sprint(repository, ":", object["tag"]))
	}
}

func (s *search) arguments(place, field string, list []any) {
	var flag string
	for _, item := range list {
		text, _ := item.(string)
		for word := range strings.FieldsSeq(text) {
			if name, value, joined := strings.Cut(word, "="); joined {
				flag, word = name, value
			}
			s.mention(place, field+flag, word)
			if flag = ""; strings.HasPrefix(word, "-") {
				flag = word
			}
		}
	}
}

func saysImage(label string) bool { return strings.Contains(strings.ToLower(label), "image") }

// mention takes a value, and the name of the flag, variable or field that has it.
func (s *search) mention(place, label, written string) {
	written = strings.Trim(written, `"' `)
	if !isVersioned(written) || strings.Contains(written, unknown) || !plainlyAnImage(label, written) {
		return
	}
	name, _ := fullName(written) // isVersioned has read it
	s.Mentions = append(s.Mentions, Found{Name: name, Written: written, Place: place})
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
