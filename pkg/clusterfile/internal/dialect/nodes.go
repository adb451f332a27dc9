package dialect

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/output/suggest"
)

func text(value string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: line}
}

func mapping(line int) *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Line: line} }

func list(line int, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Line: line, Content: items}
}

func texts(line int, values ...string) *yaml.Node {
	out := list(line)
	for _, value := range values {
		out.Content = append(out.Content, text(value, line))
	}
	return out
}

// document starts a slipway/v1 document.
func document(kind string, name *yaml.Node, line int) *yaml.Node {
	doc := mapping(line)
	put(doc, "apiVersion", text(nativeVersion, line))
	put(doc, "kind", text(kind, line))
	put(doc, "metadata.name", name)
	return doc
}

func isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

func isEmpty(n *yaml.Node) bool { return isNull(n) || n.Value == "" && len(n.Content) == 0 }

func textOf(n *yaml.Node) string {
	if isNull(n) {
		return ""
	}
	return n.Value
}

func isTrue(n *yaml.Node) bool {
	return slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(textOf(n)))
}

// pairs yields the keys and values of a mapping, and nothing for any other node.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// find returns the value at a dotted path, whatever the case of its keys, or nil.
func find(n *yaml.Node, path string) *yaml.Node {
	for name := range strings.SplitSeq(path, ".") {
		var found *yaml.Node
		for key, value := range pairs(n) {
			if strings.EqualFold(key.Value, name) {
				found = value
			}
		}
		n = found
	}
	return n
}

// put sets the value at a dotted path, unless it is nil.
func put(n *yaml.Node, path string, value *yaml.Node) {
	if value == nil {
		return
	}
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		setKey(n, name, value)
		return
	}
	inner := find(n, name)
	if inner == nil || inner.Kind != yaml.MappingNode {
		inner = mapping(value.Line)
		setKey(n, name, inner)
	}
	put(inner, rest, value)
}

func setKey(n *yaml.Node, name string, value *yaml.Node) {
	removeKey(n, name)
	n.Content = append(n.Content, text(name, value.Line), value)
}

// take removes the value at a dotted path and returns it, or nil.
func take(n *yaml.Node, path string) *yaml.Node {
	if i := strings.LastIndex(path, "."); i >= 0 {
		n, path = find(n, path[:i]), path[i+1:]
	}
	return removeKey(n, path)
}

func removeKey(n *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(n) {
		if key.Value == name {
			i := slices.Index(n.Content, key)
			n.Content = slices.Delete(n.Content, i, i+2)
			return value
		}
	}
	return nil
}

// DropRepeatedKeys keeps the last of a mapping's equal keys, as both tools do.
func DropRepeatedKeys(n *yaml.Node) (notices []Note) {
	if n.Kind == yaml.MappingNode {
		last := map[string]*yaml.Node{}
		for key := range pairs(n) {
			last[key.Value] = key
		}
		var kept []*yaml.Node
		for key, value := range pairs(n) {
			if winner := last[key.Value]; winner == key || key.Kind != yaml.ScalarNode || key.Tag == "!!merge" {
				kept = append(kept, key, value)
			} else {
				notices = append(notices, Note{Line: key.Line, Message: fmt.Sprintf("the key %.80q is given again on line %d, which counts", key.Value, winner.Line)})
			}
		}
		n.Content = kept
	}
	for _, inner := range n.Content {
		notices = append(notices, DropRepeatedKeys(inner)...)
	}
	return notices
}

func didYouMean(word string, known []string) string {
	if nearest, ok := suggest.Nearest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// split cuts text at any of the separators, and trims the parts.
func split(text, separators string) []string {
	var parts []string
	for part := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
