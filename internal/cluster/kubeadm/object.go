package kubeadm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// object is a raw mapping, whose values are object, []any, string, bool, int64 or float64.
// Documents stay raw because Go structs cannot tell an explicit false or 0 from an absent field.
// A set of documents is an object keyed by kind, so every dotted path starts with a kind.
type object map[string]any

func (o object) get(path string) (any, bool) {
	key, rest, deeper := strings.Cut(path, ".")
	value, ok := o[key]
	if !deeper {
		return value, ok
	}
	child, _ := value.(object)
	if child == nil {
		return nil, false
	}
	return child.get(rest)
}

func (o object) text(path string) string {
	value, _ := o.get(path)
	text, _ := value.(string)
	return text
}

func (o object) list(path string) []any {
	value, _ := o.get(path)
	list, _ := value.([]any)
	return list
}

func (o object) set(path string, value any) {
	key, rest, deeper := strings.Cut(path, ".")
	if !deeper {
		o[key] = value
		return
	}
	child, ok := o[key].(object)
	if !ok {
		child = object{}
		o[key] = child
	}
	child.set(rest, value)
}

// add appends to a list.
func (o object) add(path string, item object) { o.set(path, append(o.list(path), item)) }

// remove deletes a value, and each mapping that this leaves empty.
func (o object) remove(path string) {
	key, rest, deeper := strings.Cut(path, ".")
	if !deeper {
		delete(o, key)
		return
	}
	if child, ok := o[key].(object); ok {
		child.remove(rest)
		if len(child) == 0 {
			delete(o, key)
		}
	}
}

// flag returns every value that the argument list at path gives to a flag.
func (o object) flag(path, name string) []string {
	var values []string
	for _, item := range o.list(path) {
		if arg, _ := item.(object); flagName(arg.text("name")) == name {
			values = append(values, arg.text("value"))
		}
	}
	return values
}

// serverFlag returns the value that counts for the API server, or "".
func (o object) serverFlag(name string) string {
	values := append([]string{""}, o.flag(apiServerArgs, name)...)
	return values[len(values)-1]
}

// kubeletFlag returns every value that a flag has, on the first master or on the other nodes.
func (o object) kubeletFlag(name string) []string {
	const args = ".nodeRegistration.kubeletExtraArgs"
	return append(o.flag(kindInit+args, name), o.flag(kindJoin+args, name)...)
}

// flagName returns the usual spelling: Kubernetes programs read an underscore as a dash.
func flagName(name string) string { return strings.ReplaceAll(name, "_", "-") }

func arg(name, value string) object { return object{"name": name, "value": value} }

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// decode fills a Go value from the raw value at path, refusing unknown fields.
func (o object) decode(path string, into any) error {
	value, _ := o.get(path)
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("decode %s: %w", path, err)
	}
	return nil
}

// stream renders those of the given kinds that are present as YAML documents, keys sorted.
func (o object) stream(kinds ...string) ([]byte, error) {
	var out bytes.Buffer
	for _, kind := range kinds {
		doc, ok := o[kind].(object)
		if !ok {
			continue
		}
		if out.Len() > 0 {
			out.WriteString("---\n")
		}
		fmt.Fprintf(&out, "apiVersion: %s\nkind: %s\n", apiVersions(kind)[0], kind)
		if len(doc) == 0 {
			continue
		}
		if err := writeYAML(&out, doc); err != nil {
			return nil, fmt.Errorf("encode %s: %w", kind, err)
		}
	}
	return out.Bytes(), nil
}

func writeYAML(out *bytes.Buffer, doc object) error {
	node, err := toNode(doc)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return err
	}
	return encoder.Close()
}

func toNode(value any) (*yaml.Node, error) {
	node := &yaml.Node{}
	var children []any
	switch v := value.(type) {
	case object:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(v)) {
			children = append(children, key, v[key])
		}
	case []any:
		node.Kind, children = yaml.SequenceNode, v
	default:
		// Left to itself the encoder writes block scalars, which lose some leading white space,
		// and a bare <<, which reads back as a merge key.
		if text, ok := v.(string); ok && (strings.ContainsAny(text, "\n\r\u0085\u2028\u2029") || text == "<<") {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}, nil
		}
		return node, node.Encode(v)
	}
	for _, child := range children {
		childNode, err := toNode(child)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, childNode)
	}
	return node, nil
}
