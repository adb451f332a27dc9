package clusterfile

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Redacted returns YAML that loads again as the same cluster, with all its documents, but
// without passwords and passphrases, and with digests for the data of Configs. Defaults are
// written out, so it keeps its meaning when they change.
func (c *Clusterfile) Redacted() ([]byte, error) { return encoder{redact: true}.file(c) }

// encoder turns the types into YAML. The zero value leaves nothing out.
type encoder struct{ redact bool }

func (e encoder) file(c *Clusterfile) ([]byte, error) {
	docs, err := e.documents(c)
	if err != nil {
		return nil, err
	}
	return writeDocuments(docs)
}

// documents returns the Cluster, then the kubeadm documents, the Configs and the Plugins.
func (e encoder) documents(c *Clusterfile) ([]*yaml.Node, error) {
	kubeadmDocs, err := parseYAML(string(c.overridesYAML))
	if err != nil {
		return nil, fmt.Errorf("read the kubeadm documents: %w", err)
	}
	docs := append([]*yaml.Node{e.value(reflect.ValueOf(*c))}, kubeadmDocs...)
	for _, config := range c.Configs {
		docs = append(docs, e.value(reflect.ValueOf(config)))
	}
	for _, plugin := range c.Plugins {
		docs = append(docs, e.value(reflect.ValueOf(plugin)))
	}
	return docs, nil
}

// writeDocuments returns text with no {{ in it, which loading would take for a template.
func writeDocuments(docs []*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	stream := yaml.NewEncoder(&out)
	stream.SetIndent(2)
	for _, doc := range docs {
		quoteFragileText(doc)
		if err := stream.Encode(doc); err != nil {
			return nil, fmt.Errorf("write the Clusterfile: %w", err)
		}
	}
	if err := stream.Close(); err != nil {
		return nil, fmt.Errorf("write the Clusterfile: %w", err)
	}
	// Every such value is in double quotes by now, where escapes work.
	return bytes.ReplaceAll(out.Bytes(), []byte("{{"), []byte(`{\x7B`)), nil
}

func (e encoder) value(v reflect.Value) *yaml.Node {
	v = reflect.Indirect(v)
	switch value := v.Interface().(type) {
	case Env:
		if e.redact {
			value = value.WithoutProxyLogins()
		}
		return e.value(reflect.ValueOf(value.List()))
	case HostGroup:
		return e.hostGroup(value)
	case ConfigSpec:
		return e.configSpec(value)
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
			list.Content = append(list.Content, e.value(v.Index(i)))
		}
		return list
	case reflect.Struct:
		return e.object(v)
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
	}
}

func (e encoder) object(v reflect.Value) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fieldsOf(v.Type()) {
		value := v.FieldByIndex(f.Index)
		// A count of 0 is not the same as no count.
		if f.secret && e.redact || value.IsZero() && value.Kind() != reflect.Int {
			continue
		}
		// An empty list is kept: for a bastion it is not the same as none.
		if n := e.value(value); n.Kind != yaml.MappingNode || len(n.Content) > 0 || f.isSwitch {
			mapping.Content = append(mapping.Content, textNode(f.key), n)
		}
	}
	return mapping
}

func (e encoder) configSpec(spec ConfigSpec) *yaml.Node {
	if e.redact {
		spec.Data, spec.DataDigest = "", spec.Digest()
	}
	mapping := e.object(reflect.ValueOf(spec))
	if spec.Data == "" && spec.DataDigest == "" {
		mapping.Content = append(mapping.Content, textNode("data"), textNode(""))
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
	switch {
	case n.Kind != yaml.ScalarNode:
		for _, c := range n.Content {
			quoteFragileText(c)
		}
	case strings.Contains(n.Value, "{{") || lookalike(n.Value) != "":
		n.Style = yaml.DoubleQuotedStyle
	case fitsBlock(n.Value):
		n.Style = yaml.LiteralStyle
	case strings.ContainsAny(n.Value, "\n\t"):
		n.Style = yaml.DoubleQuotedStyle
	}
}

// fitsBlock reports whether text has several lines and comes back unchanged from a | block.
func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && strings.TrimSpace(text) == strings.TrimSuffix(text, "\n") && text != "\n" &&
		!strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) && c != '\n' && c != '\t' })
}
