package clusterfile

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/output/suggest"
)

// decoder fills the types from YAML nodes. Unlike the library's, it goes on
// after a fault, notes the line of every field, and lets the field's type decide
// what text means, so that 0123 stays a password and "22" is a port.
type decoder struct{ *report }

func (d decoder) value(n *yaml.Node, v reflect.Value, path string) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch target := v.Addr().Interface().(type) {
	case *Env:
		d.env(n, target, path)
	case *map[string]string:
		d.textMap(n, target, path)
	case textValue, *netip.Addr, *netip.Prefix, *string, *int, *uint16, *bool:
		if d.isScalar(n, path) {
			if err := parseScalar(n.Value, target); err != nil {
				d.add(path, "%v", err)
			}
		}
	case *Storage, *RuntimeType, *GPU, *Strategy, *Action: // validation checks the word, for every dialect
		var word string
		d.value(n, reflect.ValueOf(&word).Elem(), path)
		v.SetString(word)
	case *PluginSpec:
		d.object(d.withoutPluginType(n, path), v, path)
	case *Container:
		target.Count = 1 // set first, so that an explicit 0 stands
		d.object(n, v, path)
	case *Machines:
		d.machines(n, target, path)
	case *[]Bastion:
		*target = []Bastion{} // not nil, so that [] overrides
		d.list(n, v, path)
	case *Bastion:
		if n.Kind == yaml.ScalarNode {
			d.value(n, reflect.ValueOf(&target.Host).Elem(), path)
		} else {
			d.object(n, v, path)
		}
	default:
		if v.Kind() == reflect.Slice {
			d.list(n, v, path)
		} else {
			d.object(n, v, path)
		}
	}
}

// withoutPluginType checks and drops a field that can have only one value.
func (d decoder) withoutPluginType(n *yaml.Node, path string) *yaml.Node {
	rest := &yaml.Node{Kind: n.Kind, Style: n.Style}
	for key, value := range pairs(n) {
		if key.Value != "type" {
			rest.Content = append(rest.Content, key, value)
		} else if !isNull(value) && !strings.EqualFold(value.Value, pluginType) {
			d.addAt(key.Line, child(path, "type"), "the only type is %s, not %s; write the hook as a shell program", pluginType, quote(value.Value))
		}
	}
	return rest
}

func (d decoder) object(n *yaml.Node, v reflect.Value, path string) {
	fields := fieldsOf(v.Type())
	if v.Type() == reflect.TypeFor[HostGroup]() {
		fields = append(fields, machinesFields()...)
	}
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	if n.Kind != yaml.MappingNode {
		d.add(path, "must hold fields, written as name: value (%s)", strings.Join(keys, ", "))
		return
	}
	var misspelt []string
	for key, value := range pairs(n) {
		if i := slices.Index(keys, key.Value); i >= 0 {
			d.field(key, value, fields[i], v.FieldByIndex(fields[i].Index), child(path, key.Value))
			continue
		}
		// In {passwd:x} and {passwd: x,y} a secret ends up in a key, which must not be shown.
		if name, _, glued := strings.Cut(key.Value, ":"); glued && slices.Contains(keys, name) {
			d.addAt(key.Line, child(path, name), "needs a space after the colon")
			d.faulty[child(path, name)] = true
			continue
		}
		if n.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == "" {
			d.addAt(key.Line, path, "has text that is not name: value; put a value that has a comma in quotes")
			continue
		}
		d.addAt(key.Line, path, "%v", unknown("field", key.Value, keys))
		if meant, ok := suggest.Nearest(key.Value, keys); ok {
			misspelt = append(misspelt, child(path, meant))
		}
	}
	for _, meant := range misspelt {
		if !d.given(meant) {
			d.faulty[meant] = true // so that it is not reported as missing too
		}
	}
	for _, f := range fields {
		if f.required && !d.given(child(path, f.key)) {
			d.add(child(path, f.key), "is required")
		}
	}
}

func (d decoder) field(key, n *yaml.Node, f field, v reflect.Value, path string) {
	if isNull(n) && !f.secret && !f.required && !f.isSwitch {
		return
	}
	d.lines[path] = key.Line
	switch {
	case isNull(n) && f.secret:
		d.add(path, "is empty; put the value in quotes, as YAML drops one that starts with # or &")
	case isNull(n) && f.isSwitch:
		d.add(path, "is empty; write %s: {} to turn it on, or remove the line", f.key)
	case isNull(n):
		d.add(path, "must not be empty")
	case f.block && n.Kind != yaml.ScalarNode:
		d.add(path, "must be text: write %s: | and indent the lines below it", f.key)
	case f.single && n.Kind != yaml.SequenceNode:
		d.list(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}, v, path)
	default:
		d.value(n, v, path)
	}
}

func (d decoder) list(n *yaml.Node, v reflect.Value, path string) {
	if n.Kind != yaml.SequenceNode {
		d.add(path, "must be a list: write [a, b], or start each item with a dash and a space")
		return
	}
	for i, element := range n.Content {
		// A faulty item keeps its place, so that later paths match the file.
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		d.lines[item(path, i)] = element.Line
		if isNull(element) {
			d.add(item(path, i), "is empty; fill it in or remove it")
			continue
		}
		d.value(element, v.Index(i), item(path, i))
	}
}

func (d decoder) env(n *yaml.Node, env *Env, path string) {
	if n.Kind != yaml.SequenceNode {
		d.add(path, "must be a list of NAME=value")
		return
	}
	for i, element := range n.Content {
		d.lines[item(path, i)] = element.Line
		if d.isScalar(element, item(path, i)) {
			if err := env.set(element.Value); err != nil {
				d.add(item(path, i), "%v", err)
			}
		}
	}
}

func (d decoder) textMap(n *yaml.Node, entries *map[string]string, path string) {
	if n.Kind != yaml.MappingNode {
		d.add(path, "must hold entries, written as key: value")
		return
	}
	for key, value := range pairs(n) {
		d.lines[labelPath(path, key.Value)] = key.Line
		if d.isScalar(value, labelPath(path, key.Value)) {
			if *entries == nil {
				*entries = map[string]string{}
			}
			(*entries)[key.Value] = value.Value
		}
	}
}

func labelPath(path, key string) string { return path + "[" + quote(key) + "]" }

func (d decoder) isScalar(n *yaml.Node, path string) bool {
	if n.Kind != yaml.ScalarNode {
		d.add(path, `must be one value; put it in quotes if it has brackets, braces or ": "`)
	}
	return n.Kind == yaml.ScalarNode
}

func parseScalar(text string, target any) (err error) {
	switch target := target.(type) {
	case textValue:
		return target.parse(text)
	case *string:
		if strings.ContainsRune(text, 0) {
			return errNUL
		}
		*target = text
	case *uint16:
		*target, err = parsePortNumber(text)
	case *int:
		*target, err = parseCount(text)
	case *bool:
		*target, err = parseBool(text)
	case *netip.Addr:
		*target, err = parseIP(text)
	case *netip.Prefix:
		*target, err = parseSubnet(text)
	}
	return err
}

var errNUL = errors.New("must not contain a NUL character")

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s is too large", quote(text))
	} else if err != nil {
		return 0, fmt.Errorf("%s is not a whole number, 0 or more", quote(text))
	}
	return int(n), nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", quote(text))
}
