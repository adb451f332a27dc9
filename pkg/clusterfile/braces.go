package clusterfile

import (
	"bytes"
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var likeAction = regexp.MustCompile(`(?s)\{\{-?\s*[.$(a-zA-Z].*\}\}`)

// dataOf returns the data of a Config or Plugin, in which braces are at home, or nil.
func dataOf(doc *yaml.Node) *yaml.Node {
	field := func(mapping *yaml.Node, name string) *yaml.Node {
		for key, value := range pairs(mapping) {
			if key.Value == name {
				return value
			}
		}
		return &yaml.Node{}
	}
	if kind := field(doc, "kind").Value; kind != kindConfig && kind != kindPlugin {
		return nil
	}
	return field(field(doc, "spec"), "data")
}

// unrenderedActions has a notice for each line of a file that is not rendered, but seems to expect it.
func unrenderedActions(text string, docs []*yaml.Node, file string) (notices []Problem) {
	lines := strings.Split(text, "\n")
	var visit func(n, data *yaml.Node)
	visit = func(n, data *yaml.Node) {
		if n == data {
			return
		}
		for _, inner := range n.Content {
			visit(inner, data)
		}
		if !likeAction.MatchString(n.Value) {
			return
		}
		if escaped := n.Style == yaml.DoubleQuotedStyle && n.Line <= len(lines) && !strings.Contains(lines[n.Line-1], "{{"); !escaped {
			// The value is not shown, as it may be private.
			notices = append(notices, Problem{File: file, Line: n.Line, Message: "this {{ }} stays as it is written: " +
				"a file is rendered only if it uses .Values, with a capital V, or is given --values or --set"})
		}
	}
	for _, doc := range docs {
		visit(doc, dataOf(doc))
	}
	return slices.Compact(notices)
}

// writeReadable is writeDocuments, but leaves the braces in the data of Configs and Plugins as
// they are, unless they would make the file a template.
func writeReadable(docs []*yaml.Node) ([]byte, error) {
	escaped, err := writeDocuments(docs)
	if err != nil {
		return nil, err
	}
	// Hidden behind a word that the file does not hold, they escape the escaping.
	mark := rand.Text()
	for _, doc := range docs {
		if data := dataOf(doc); data != nil {
			data.Value = strings.ReplaceAll(data.Value, "{{", mark)
		}
	}
	marked, err := writeDocuments(docs)
	if readable := bytes.ReplaceAll(marked, []byte(mark), []byte("{{")); err == nil && !isTemplate(string(readable)) {
		return readable, nil
	}
	return escaped, err
}
