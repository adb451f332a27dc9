package clusterfile

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Redacted returns YAML that loads again as the same cluster, kubeadm documents
// included, but without passwords and passphrases. Defaults are written out, so
// it keeps its meaning when they change.
func (c *Clusterfile) Redacted() ([]byte, error) {
	kubeadmDocs, err := parseYAML(string(c.overridesYAML))
	if err != nil {
		return nil, fmt.Errorf("read the kubeadm documents: %w", err)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, doc := range append([]*yaml.Node{encode(reflect.ValueOf(*c))}, kubeadmDocs...) {
		quoteFragileText(doc)
		if err := encoder.Encode(doc); err != nil {
			return nil, fmt.Errorf("write the Clusterfile: %w", err)
		}
	}
	if err := encoder.Close(); err != nil {
		return nil, fmt.Errorf("write the Clusterfile: %w", err)
	}
	return out.Bytes(), nil
}

func encode(v reflect.Value) *yaml.Node {
	v = reflect.Indirect(v)
	switch value := v.Interface().(type) {
	case Env:
		return encode(reflect.ValueOf(value.withoutProxyLogins().List()))
	case map[string]string:
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			mapping.Content = append(mapping.Content, textNode(key), textNode(value[key]))
		}
		return mapping
	case fmt.Stringer:
		return textNode(value.String())
	}
	switch v.Kind() {
	case reflect.String:
		return textNode(v.String())
	case reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range v.Len() {
			list.Content = append(list.Content, encode(v.Index(i)))
		}
		return list
	case reflect.Struct:
		return encodeObject(v)
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
	}
}

func encodeObject(v reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fieldsOf(v.Type()) {
		value := v.FieldByIndex(f.Index)
		// A count of 0 is not the same as no count.
		if f.secret || value.IsZero() && value.Kind() != reflect.Int {
			continue
		}
		// An empty list is kept: for a bastion it is not the same as none.
		if n := encode(value); n.Kind != yaml.MappingNode || len(n.Content) > 0 {
			mapping.Content = append(mapping.Content, textNode(f.key), n)
		}
	}
	return mapping
}

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if _, err := parseBool(text); err == nil {
		n.Style = yaml.DoubleQuotedStyle // older YAML readers take yes and no for booleans
	}
	return n
}

// quoteFragileText quotes what would be refused or changed if it were read back bare.
func quoteFragileText(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode && (lookalike(n.Value) != "" || strings.ContainsAny(n.Value, "\n\t")) {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, c := range n.Content {
		quoteFragileText(c)
	}
}
