package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// decode is stricter than kubectl, which takes any YAML mapping for an empty
// kubeconfig and ignores further documents: saving such a file would destroy it.
func decode(text []byte) (*api.Config, error) {
	document, err := parse(text)
	if err != nil {
		return nil, err
	}
	if document == nil {
		return api.NewConfig(), nil
	}
	root := document.Content[0]
	has := func(key string) bool { return field(root, key) != nil }
	if root.Kind != yaml.MappingNode ||
		len(root.Content) > 0 && !slices.ContainsFunc([]string{"apiVersion", "kind", "clusters", "users", "contexts", "current-context"}, has) {
		return nil, errors.New("it is not a kubeconfig")
	}
	if kind := field(root, "kind"); kind != nil && kind.Value != "Config" && kind.Value != "" {
		return nil, fmt.Errorf("it is a %q, not a kubeconfig", kind.Value)
	}
	config, err := clientcmd.Load(text)
	if err != nil {
		// About a duplicate name, the library goes on to print every entry with its secrets.
		cause, _, _ := strings.Cut(err.Error(), " in list: ")
		return nil, errors.New(cause)
	}
	return config, nil
}

// parse returns the one document of text, or nil if it has only blanks and comments.
func parse(text []byte) (*yaml.Node, error) {
	var found *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, err
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case !first:
			return nil, errors.New("it holds more than one YAML document")
		default:
			found = &document
		}
	}
}

// restyle carries the difference between two of clientcmd's encodings over into the user's own
// text, because clientcmd drops comments and unknown fields, and sorts the user's entries. Where
// that does not give the same meaning, or the text is JSON, it returns after.
func restyle(text, before, after []byte) []byte {
	var documents [3]*yaml.Node
	for i, source := range [][]byte{text, before, after} {
		document, err := parse(source)
		if err != nil || document == nil || document.Content[0].Style&yaml.FlowStyle != 0 {
			return after
		}
		documents[i] = document
	}
	own, old, updated := documents[0].Content[0], documents[1].Content[0], documents[2].Content[0]
	for _, key := range []string{"clusters", "contexts", "current-context", "users"} {
		switch {
		case sameNode(field(old, key), field(updated, key)):
		case key == "current-context":
			ensureField(own, key).SetString(field(updated, key).Value)
		default:
			patchList(ensureField(own, key), field(old, key), field(updated, key))
		}
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if errors.Join(encoder.Encode(documents[0]), encoder.Close()) != nil || !means(out.Bytes(), after) {
		return after
	}
	return out.Bytes()
}

func means(text, canonical []byte) bool {
	config, err := decode(text)
	if err != nil {
		return false
	}
	encoded, err := encode(config)
	return err == nil && bytes.Equal(encoded, canonical)
}

// patchList drops, replaces and adds the named entries in which updated differs from old.
func patchList(own, old, updated *yaml.Node) {
	if len(own.Content) == 0 {
		own.Kind, own.Tag, own.Value, own.Style = yaml.SequenceNode, "", "", 0
	}
	own.Content = slices.DeleteFunc(own.Content, func(entry *yaml.Node) bool { return indexOf(updated, entry) < 0 })
	for _, entry := range updated.Content {
		if i := indexOf(old, entry); i >= 0 && sameNode(old.Content[i], entry) {
			continue
		}
		if i := indexOf(own, entry); i >= 0 {
			entry.HeadComment = own.Content[i].HeadComment
			own.Content[i] = entry
		} else {
			own.Content = append(own.Content, entry)
		}
	}
}

// indexOf finds the entry of list that has the same name as entry.
func indexOf(list, entry *yaml.Node) int {
	return slices.IndexFunc(list.Content, func(other *yaml.Node) bool { return sameNode(field(other, "name"), field(entry, "name")) })
}

func sameNode(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func ensureField(mapping *yaml.Node, key string) *yaml.Node {
	if field(mapping, key) == nil {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{})
	}
	return field(mapping, key)
}
