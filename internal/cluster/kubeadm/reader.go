package kubeadm

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/output/suggest"
)

// reader turns an expanded YAML tree into raw values, guided by upstream's Go types. A JSON decoder
// would stop at the first fault, and knows no lines.
type reader struct {
	lines    map[string]int // by path
	problems []Problem
}

func (r *reader) report(line int, path, message string) {
	r.problems = append(r.problems, Problem{Line: line, Path: path, Message: message})
}

// value reads n as type t, or reports why it cannot. field is the name of the struct field that
// holds n, directly or in a list.
func (r *reader) value(n *yaml.Node, t reflect.Type, path, field string) (any, bool) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var value any
	var want string
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		value, want = selfDecoding(n, t)
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		if n.Kind == yaml.MappingNode {
			return r.mapping(n, t, path), true
		}
		want = "a mapping"
	case t.Kind() == reflect.Slice:
		if n.Kind == yaml.SequenceNode {
			return r.sequence(n, t.Elem(), path, field), true
		}
		want = "a list"
		if isArgList(field) {
			want = "a list of {name, value}; only v1beta2 and v1beta3 take a mapping"
		}
	default:
		value, want = scalar(n, t)
	}
	if text, ok := value.(string); ok {
		want = checkText(t, field, text)
	}
	if want != "" {
		r.report(n.Line, path, "must be "+want)
		return nil, false
	}
	return value, true
}

func (r *reader) mapping(n *yaml.Node, t reflect.Type, path string) object {
	fields := jsonFields(t)
	out := object{}
	faults := len(r.problems)
	for pair := range slices.Chunk(n.Content, 2) {
		key, node := pair[0], pair[1]
		keyPath, field := path+"."+key.Value, key.Value
		fieldType, known := fields[field]
		if t.Kind() == reflect.Map {
			fieldType, field = t.Elem(), ""
		} else if !known {
			r.report(key.Line, keyPath, unknownField(keyPath, key.Value, fields))
			continue
		}
		if isNull(node) {
			continue
		}
		r.lines[keyPath] = key.Line
		if value, ok := r.value(node, fieldType, keyPath, field); ok {
			out[key.Value] = value
		}
	}
	// After another fault, a field that is missing is most likely the one just reported.
	if len(r.problems) == faults {
		if message := checkMapping(t, out); message != "" {
			r.report(n.Line, path, message)
		}
	}
	return out
}

func (r *reader) sequence(n *yaml.Node, elem reflect.Type, path, field string) []any {
	out := []any{}
	for i, item := range n.Content {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		if name := child(item, "name"); isArgList(field) && name != nil && name.Value != "" {
			itemPath = path + "." + flagName(name.Value)
		}
		r.lines[itemPath] = item.Line
		if isNull(item) {
			r.report(item.Line, itemPath, "the entry is empty; fill it in or remove it")
		} else if value, ok := r.value(item, elem, itemPath, field); ok {
			out = append(out, value)
		}
	}
	return out
}

// scalar returns the value of n as type t, or else what n would have to be.
func scalar(n *yaml.Node, t reflect.Type) (value any, want string) {
	switch t.Kind() {
	case reflect.String:
		// Numbers and booleans stay as typed, so that 0600 or 1.10 reach the program unchanged.
		if n.Kind == yaml.ScalarNode {
			return n.Value, ""
		}
		return nil, "a single value"
	case reflect.Bool:
		var b bool
		if n.Decode(&b) == nil {
			return b, ""
		}
		return nil, "true or false, without quotes"
	case reflect.Float32, reflect.Float64:
		var f float64
		if n.Decode(&f) == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return f, ""
		}
		return nil, "a number"
	default:
		var i int64
		if n.ShortTag() != "!!int" {
			return nil, "a whole number, without quotes"
		}
		if n.Decode(&i) != nil || n.Decode(reflect.New(t).Interface()) != nil {
			return nil, "within the range of " + t.Kind().String()
		}
		return i, ""
	}
}

// selfDecoding is scalar for a type with its own JSON form, such as a duration or a quantity.
func selfDecoding(n *yaml.Node, t reflect.Type) (value any, want string) {
	if n.Kind == yaml.ScalarNode {
		forms := []any{n.Value}
		if number, _ := scalar(n, reflect.TypeFor[int64]()); number != nil {
			forms = append(forms, number)
		}
		for _, form := range forms {
			if data, err := json.Marshal(form); err == nil && json.Unmarshal(data, reflect.New(t).Interface()) == nil {
				return form, ""
			}
		}
	}
	// The decoder's own message is left out: for a token it would repeat the secret.
	switch {
	case strings.HasSuffix(t.Name(), "Duration"):
		return nil, "a duration such as 90s or 5m"
	case strings.HasPrefix(t.Name(), "Quantity"):
		return nil, "a quantity such as 500m or 2Gi"
	case t == reflect.TypeFor[metav1.Time]():
		return nil, "a time such as 2030-01-31T12:00:00Z"
	}
	return nil, "a valid " + t.Name()
}

// jsonFields maps the JSON names of a struct's fields, embedded ones included, to their types.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

func unknownField(path, name string, fields map[string]reflect.Type) string {
	if message, ok := formerField(path); ok {
		return message
	}
	return "unknown field" + didYouMean(name, slices.Sorted(maps.Keys(fields)))
}

func didYouMean(word string, known []string) string {
	if nearest, ok := suggest.Nearest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
