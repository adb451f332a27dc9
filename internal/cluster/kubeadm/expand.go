package kubeadm

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Limits on one document with its aliases expanded. Real ones have a few hundred values.
const (
	maxValues = 20_000
	maxDepth  = 50
)

// expander copies a YAML tree, resolving aliases and merge keys, so that later steps can edit it.
type expander struct {
	values   int
	tooLarge bool
	problems []Problem
}

func expand(doc *yaml.Node) (*yaml.Node, []Problem) {
	var e expander
	out := e.node(doc, 0)
	if e.tooLarge {
		return nil, []Problem{{Line: doc.Line, Message: fmt.Sprintf(
			"with its aliases expanded, the document has more than %d values or %d levels", maxValues, maxDepth)}}
	}
	return out, e.problems
}

func (e *expander) node(n *yaml.Node, depth int) *yaml.Node {
	e.values++
	e.tooLarge = e.tooLarge || e.values > maxValues || depth > maxDepth
	switch {
	case e.tooLarge:
		return &yaml.Node{}
	case n.Kind == yaml.AliasNode && n.Alias != nil:
		return e.node(n.Alias, depth+1)
	case n.Kind == yaml.DocumentNode && len(n.Content) == 1:
		return e.node(n.Content[0], depth+1)
	}
	out := *n
	out.Content = nil
	for _, child := range n.Content {
		out.Content = append(out.Content, e.node(child, depth+1))
	}
	if out.Kind == yaml.MappingNode && !e.tooLarge {
		out.Content = e.flatten(out.Content)
	}
	return &out
}

// flatten applies the merge keys among a mapping's pairs. The mapping's own keys win, then the
// first source that has a key.
func (e *expander) flatten(pairs []*yaml.Node) []*yaml.Node {
	var out, sources []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		first, repeated := seen[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.report(key, "a key must be plain text")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.ShortTag() == "!!merge":
			sources = append(sources, value)
		case repeated:
			e.report(key, fmt.Sprintf("%q is already set on line %d", key.Value, first))
		default:
			seen[key.Value] = key.Line
			out = append(out, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.report(source, "<< takes a mapping or a list of mappings")
			continue
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if _, ok := seen[pair[0].Value]; !ok {
				seen[pair[0].Value] = pair[0].Line
				out = append(out, pair...)
			}
		}
	}
	return out
}

func (e *expander) report(at *yaml.Node, message string) {
	e.problems = append(e.problems, Problem{Line: at.Line, Message: message})
}

// child returns the value under the given keys, or nil.
func child(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		i := keyIndex(n, key)
		if i < 0 {
			return nil
		}
		n = n.Content[i+1]
	}
	return n
}

// take removes a key from a mapping and returns its value, or nil if it is absent or null.
func take(n *yaml.Node, key string) *yaml.Node {
	i := keyIndex(n, key)
	if i < 0 {
		return nil
	}
	value := n.Content[i+1]
	n.Content = slices.Delete(n.Content, i, i+2)
	if isNull(value) {
		return nil
	}
	return value
}

func keyIndex(n *yaml.Node, key string) int {
	if n == nil || n.Kind != yaml.MappingNode {
		return -1
	}
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
