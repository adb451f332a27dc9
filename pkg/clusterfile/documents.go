package clusterfile

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	errTooDeep = fmt.Errorf("values are nested more than %d deep, or an alias contains itself", maxDepth)
	errTooMuch = fmt.Errorf("with its aliases expanded the file exceeds the limit of %d values or %d MiB", maxValues, maxTextBytes>>20)
)

// expandDocuments returns the documents that are not empty, as trees with no aliases, merge keys or
// repeated keys. It returns false if nothing more can usefully be said about the file.
func expandDocuments(roots []*yaml.Node, r *report) ([]*yaml.Node, bool) {
	e := expander{report: r}
	var docs []*yaml.Node
	for _, root := range roots {
		doc, err := e.expand(root, 0)
		if err != nil {
			r.addAt(max(e.aliasLine, root.Line), "", "%v", err)
			return nil, false
		}
		docs = append(docs, doc)
	}
	return slices.DeleteFunc(docs, isNull), !e.garbled
}

// expander copies YAML trees, resolving aliases and merge keys within the limits.
type expander struct {
	report        *report
	values, bytes int
	aliasLine     int  // of the furthest alias met
	garbled       bool // the tree is not the one that its author sees
}

func (e *expander) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	e.values++
	e.bytes += len(n.Value)
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if e.values > maxValues || e.bytes > maxTextBytes {
		return nil, errTooMuch
	}
	if n.Kind == yaml.AliasNode {
		e.aliasLine = max(e.aliasLine, n.Line)
		target, err := e.expand(n.Alias, depth)
		if err != nil {
			return nil, err
		}
		target.Line = n.Line
		return target, nil
	}

	e.checkSpelling(n)
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line, Column: n.Column}
	for _, c := range n.Content {
		expanded, err := e.expand(c, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, expanded)
	}
	if out.Kind == yaml.MappingNode {
		out.Content = e.mergeKeys(out)
	}
	return out, nil
}

func (e *expander) checkSpelling(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(coreTags, n.Tag) {
		e.report.addAt(n.Line, "", "YAML tags are not supported; put a value that starts with ! in quotes")
		e.garbled = true
	}
	if n.Kind != yaml.ScalarNode || n.Style != 0 {
		return
	}
	if cause := lookalike(n.Value); cause != "" {
		e.report.addAt(n.Line, "", "this line has %s, or put the value in quotes if it is meant", cause)
		e.garbled = true
	}
}

var coreTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}

// mergeKeys returns a mapping's own pairs, then those that its << keys add.
func (e *expander) mergeKeys(mapping *yaml.Node) []*yaml.Node {
	var content, sources []*yaml.Node
	lines := map[string]int{}
	for key, value := range pairs(mapping) {
		first, repeated := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.report.addAt(key.Line, "", "a key must be a word; put a value that starts with { or [ in quotes, or give a template its --values")
			e.garbled = true
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case repeated:
			e.report.addAt(key.Line, "", "duplicate key %s (see line %d); keep one, or add the missing - or --- before it", quote(key.Value), first)
		default:
			lines[key.Value] = key.Line
			content = append(content, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.report.addAt(source.Line, "", "<< merges only mappings")
			continue
		}
		for key, value := range pairs(source) {
			if _, set := lines[key.Value]; !set {
				lines[key.Value] = key.Line
				content = append(content, key, value)
			}
		}
	}
	return content
}

// pairs yields the keys and values of a mapping, and nothing for any other node.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// lookup returns the text at a dotted path and its line or, if it is absent,
// the line of the nearest node that would hold it.
func lookup(n *yaml.Node, path string) (text string, line int) {
	name, rest, nested := strings.Cut(path, ".")
	for key, value := range pairs(n) {
		if key.Value == name && nested {
			return lookup(value, rest)
		}
		if key.Value == name {
			return value.Value, key.Line
		}
	}
	return "", n.Line
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
