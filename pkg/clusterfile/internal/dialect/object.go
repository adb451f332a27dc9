package dialect

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// object reads a mapping as both tools do, ignoring the case of keys. It remembers what was
// asked for, so that close can name every field that nothing reads.
type object struct {
	t     *translator
	node  *yaml.Node // nil if absent
	path  string
	line  int
	known []string
}

func (t *translator) open(n *yaml.Node, path string, line int) *object {
	o := &object{t: t, path: path, line: line}
	switch {
	case isEmpty(n):
	case n.Kind != yaml.MappingNode:
		t.refuse(n.Line, path, "must hold fields, written as name: value")
	default:
		o.node, o.line = n, n.Line
	}
	return o
}

// openDocument returns a document's name, which may be nil, and its spec.
func (t *translator) openDocument(doc *yaml.Node, path string) (name *yaml.Node, spec *object) {
	top := t.open(doc, path, doc.Line)
	top.get("apiVersion")
	top.get("kind")
	top.skip("status", "%s writes it; Slipway looks at the hosts themselves", t.from)
	metadata := top.object("metadata")
	name = metadata.scalar("name")
	for _, key := range []string{"creationTimestamp", "labels", "annotations", "namespace"} {
		metadata.skip(key, "of the metadata Slipway reads only the name")
	}
	metadata.close()
	spec = top.object("spec")
	top.close()
	return name, spec
}

func (o *object) at(key string) string { return strings.TrimPrefix(o.path+"."+key, ".") }

// get returns a field's value, or nil if it is absent or empty.
func (o *object) get(key string) *yaml.Node {
	o.known = append(o.known, key)
	if value := find(o.node, key); !isEmpty(value) {
		return value
	}
	return nil
}

func (o *object) scalar(key string) *yaml.Node {
	value := o.get(key)
	if value != nil && value.Kind != yaml.ScalarNode {
		o.t.refuse(value.Line, o.at(key), `must be one value; put it in quotes if it has brackets, braces or ": "`)
		return nil
	}
	return value
}

// port is scalar for a field that the other tools write as 0 when it is not set.
func (o *object) port(key string) *yaml.Node {
	if value := o.scalar(key); textOf(value) != "0" {
		return value
	}
	return nil
}

// items returns the entries of a list. One value stands for a list of one.
func (o *object) items(key string) []*yaml.Node {
	switch value := o.get(key); {
	case value == nil:
		return nil
	case value.Kind == yaml.SequenceNode:
		return slices.DeleteFunc(slices.Clone(value.Content), isNull)
	default:
		return []*yaml.Node{value}
	}
}

// scalars is items for a list of plain values.
func (o *object) scalars(key string) []*yaml.Node {
	return slices.DeleteFunc(o.items(key), func(item *yaml.Node) bool {
		if item.Kind != yaml.ScalarNode {
			o.t.refuse(item.Line, o.at(key), `must be a list of plain values; put one that has brackets, braces or ": " in quotes`)
		}
		return item.Kind != yaml.ScalarNode
	})
}

func (o *object) object(key string) *object { return o.t.open(o.get(key), o.at(key), o.line) }

func (o *object) objects(key string) []*object {
	var objects []*object
	for i, item := range o.items(key) {
		objects = append(objects, o.t.open(item, fmt.Sprintf("%s[%d]", o.at(key), i), item.Line))
	}
	return objects
}

// skip says why a field that is set has no effect.
func (o *object) skip(key, why string, args ...any) {
	if value := o.get(key); value != nil {
		o.t.notice(value.Line, o.at(key), "is not used: "+why, args...)
	}
}

func (o *object) close() {
	for key, value := range pairs(o.node) {
		known := slices.ContainsFunc(o.known, func(name string) bool { return strings.EqualFold(name, key.Value) })
		switch {
		case known && value != find(o.node, key.Value):
			o.t.notice(key.Line, o.at(key.Value), "is not used: it is given again, in another case")
		case known:
		case o.node.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == "":
			// In {passwd:x} and {passwd: x,y} a secret ends up in a key, which must not be shown.
			o.t.refuse(key.Line, o.path, "has text that is not name: value; put a space after the colon, and a value that has a comma in quotes")
		default:
			o.t.meansHosts = true
			o.t.notice(key.Line, o.path, "the field %.80q is unknown and not used%s", key.Value, didYouMean(key.Value, o.known))
		}
	}
}
