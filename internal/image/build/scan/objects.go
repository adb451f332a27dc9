package scan

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// objects searches a stream of YAML or JSON documents, read as kubectl reads them.
func (s *search) objects(place, content string) error {
	const lookAhead = 4096
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(content), lookAhead)
	for number := 1; ; number++ {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("document %d: %w", number, err)
		}
		s.walk(place, "", document)
	}
}

// walk takes a value and the name of the field, or of the list, that holds it.
func (s *search) walk(place, field string, value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.walk(place, field, item)
		}
	case map[string]any:
		// A Secret's values must reach no warning and no registry.
		if value["kind"] == "Secret" {
			return
		}
		if value["kind"] != nil && value["apiVersion"] != nil && (field == "" || field == "items") && !s.inText {
			s.Objects = append(s.Objects, &unstructured.Unstructured{Object: value})
		}
		if holdsOnlyData(value) {
			defer func(before bool) { s.inText = before }(s.inText)
			s.inText = true
		}
		s.mentions(place, field, value)
		// This is a step of a JSON patch.
		if at, _ := value["path"].(string); value["op"] != nil && strings.HasSuffix(at, "/image") {
			written, _ := value["value"].(string)
			s.imageField(place, "containers", written)
		}
		switch image := value["image"].(type) {
		case string:
			s.imageField(place, field, strings.TrimSpace(image))
		case map[string]any:
			if volume, ok := image["reference"].(string); ok && field == "volumes" {
				s.imageField(place, "containers", volume)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains([]string{"metadata", "status", "selector", "matchLabels", "nodeSelector"}, key) {
				s.walk(place, key, value[key])
			}
		}
	}
}

// holdsOnlyData names the kinds in which a field called image is no container's.
func holdsOnlyData(object map[string]any) bool {
	kind, _ := object["kind"].(string)
	return kind == "ConfigMap" || kind == "CustomResourceDefinition"
}

func (s *search) imageField(place, holder, written string) {
	switch ofContainer := strings.HasSuffix(strings.ToLower(holder), "containers"); {
	case written == "":
	case s.inText:
		if name, err := fullName(written); err == nil && ofContainer && !strings.Contains(written, unknown) {
			s.Mentions = append(s.Mentions, Found{Name: name, Written: written, Place: place, Mentioned: true})
		}
		s.mention(place, "image", written)
	case ofContainer, strings.Contains(written, unknown), isVersioned(written):
		s.add(place, written)
	case hasHost.MatchString(written):
		// An operator often takes the tag from another field.
		s.untagged(place, written)
	}
}

func (s *search) untagged(place, written string) {
	s.warn(place, "%q has no tag and is not a container's, so it is left out; %s", written, listCure)
}

var hasHost = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+(:[0-9]+)?/[a-z0-9._/-]+$`)

// isVersioned tells an image from a picture, a disk or a URL, where no container vouches for it.
func isVersioned(written string) bool {
	if strings.LastIndex(written, ":") <= strings.LastIndex(written, "/") {
		return false
	}
	_, err := fullName(written)
	return err == nil
}
