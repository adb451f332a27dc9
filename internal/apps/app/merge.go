package app

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// merge lays the YAML map in data over each document of file. Maps merge, and all else is
// replaced. It works on nodes, so that what it does not touch keeps its spelling: 0644, 1.10, "no".
func merge(file, data []byte) ([]byte, error) {
	uppers, err := documents(data)
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	docs, err := documents(file)
	if err != nil {
		return nil, err
	} else if len(docs) == 0 {
		return data, nil
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, doc := range docs {
		for _, upper := range uppers {
			doc = mergeMaps(doc, upper)
		}
		if err := encoder.Encode(doc); err != nil {
			return nil, err
		}
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// documents returns the maps in a YAML stream, with aliases written out.
func documents(text []byte) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	var aliases aliasCount
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		root := doc.Content[0]
		if root.Tag == "!!null" {
			continue
		} else if root.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("line %d: the document is not a map", root.Line)
		}
		if !aliases.add(root, 0) {
			return nil, fmt.Errorf("line %d: the document's aliases contain themselves, or stand for more than %d values", root.Line, maxAliasedValues)
		}
		// This refuses repeated keys; and a template, which is not YAML yet.
		if err := root.Decode(new(map[string]any)); err != nil {
			return nil, err
		}
		docs = append(docs, writtenOut(root))
	}
}

const (
	maxAliasedValues = 200_000
	maxAliasDepth    = 100
)

// aliasCount is how many values the aliases stand for. The decoder's own limits
// do not see what a << brings under a key that the map has already.
type aliasCount int

// add reports whether node, which was reached through depth aliases, is within the limits.
func (c *aliasCount) add(node *yaml.Node, depth int) bool {
	if depth > 0 {
		*c++
	}
	if *c > maxAliasedValues || depth > maxAliasDepth {
		return false
	} else if node.Kind == yaml.AliasNode {
		return c.add(node.Alias, depth+1)
	}
	return !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !c.add(child, depth) })
}

// writtenOut returns a copy in which a change to one place cannot show in another.
func writtenOut(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return writtenOut(node.Alias)
	}
	plain := *node
	plain.Anchor, plain.Content = "", nil
	var inherited []*yaml.Node
	for i := 0; i < len(node.Content); i++ {
		if node.Kind == yaml.MappingNode && i%2 == 0 && node.Content[i].Tag == "!!merge" && node.Content[i].Value == "<<" {
			i++
			source := writtenOut(node.Content[i])
			if inherited = []*yaml.Node{source}; source.Kind == yaml.SequenceNode {
				inherited = source.Content
			}
			continue
		}
		plain.Content = append(plain.Content, writtenOut(node.Content[i]))
	}
	for _, source := range inherited {
		for i := 0; source.Kind == yaml.MappingNode && i < len(source.Content); i += 2 {
			if valueIndex(&plain, source.Content[i].Value) < 0 {
				plain.Content = append(plain.Content, source.Content[i:i+2]...)
			}
		}
	}
	return &plain
}

func mergeMaps(lower, upper *yaml.Node) *yaml.Node {
	if lower.Kind != yaml.MappingNode || upper.Kind != yaml.MappingNode {
		return upper
	}
	merged := *lower
	merged.Content = append([]*yaml.Node{}, lower.Content...)
	// In a flow map, an empty value would be written as an empty string.
	merged.Style &^= yaml.FlowStyle
	for i := 0; i < len(upper.Content); i += 2 {
		if at := valueIndex(&merged, upper.Content[i].Value); at >= 0 {
			merged.Content[at] = mergeMaps(merged.Content[at], upper.Content[i+1])
		} else {
			merged.Content = append(merged.Content, upper.Content[i:i+2]...)
		}
	}
	return &merged
}

func valueIndex(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i + 1
		}
	}
	return -1
}
