package render

import (
	"maps"
	"reflect"
	"slices"

	"github.com/slipway/slipway/internal/output/suggest"
)

// undefined is the value of a variable that is not set. Functions pass it on, until the
// template replaces it, tests it or, in error, prints it. It is an empty slice, so that
// text/template and sprig take it for false; what is known of it lies just past its end.
type undefined []absence

type absence struct {
	site    site
	name    string
	key     string         // the one that was sought,
	among   map[string]any // and where
	fromEnv bool
}

func (a absence) value() undefined { return undefined{a}[:0] }

func (u undefined) absence() absence { return u[:1][0] }

func firstUndefined(values []any) (undefined, bool) {
	for _, value := range values {
		if u, ok := value.(undefined); ok {
			return u, true
		}
	}
	return nil, false
}

func (r *renderer) notSet(u undefined) error {
	a := u.absence()
	if meant, ok := suggest.Nearest(a.key, slices.Sorted(maps.Keys(a.among))); ok && meant != a.key {
		return r.errorAt(a.site, "%s is not set; did you mean %q? If not, set it or give it a default", a.name, meant)
	}
	return r.errorAt(a.site, `%s is not set; set it, or give it a default with | default "value"`, a.name)
}

// field follows .a.b from args[0]. Further arguments are for a method, as in now.Format "2006".
func (r *renderer) field(s site, args []any) (any, error) {
	value := args[0]
	for i, name := range s.fields {
		if u, ok := value.(undefined); ok {
			return u, nil
		}
		var methodArgs []any
		if i == len(s.fields)-1 {
			methodArgs = args[1:]
		}
		next, err := r.member(s, value, name, methodArgs)
		if err != nil {
			return nil, err
		}
		if next == nil {
			among, _ := value.(map[string]any)
			return absence{site: s, name: s.source, key: name, among: among}.value(), nil
		}
		value = next
	}
	return value, nil
}

// member returns nil if the value has nothing of that name.
func (r *renderer) member(s site, value any, name string, args []any) (any, error) {
	if value == nil {
		return nil, nil
	}
	v := reflect.ValueOf(value)
	if method := v.MethodByName(name); method.IsValid() {
		if u, ok := firstUndefined(args); ok {
			return u, nil
		}
		return r.invoke(s, method, args)
	}
	if len(args) > 0 {
		return nil, r.errorAt(s, "%s: %s is not a function, so it takes no arguments", s.source, name)
	}
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return element(value, name), nil
	}
	if f := v.FieldByName(name); f.IsValid() && f.CanInterface() {
		return f.Interface(), nil
	}
	return nil, nil
}

// element returns an entry of a map or an item of a list, or nil.
func element(collection, key any) any {
	v := reflect.ValueOf(collection)
	switch v.Kind() {
	case reflect.Map:
		if k, ok := convert(key, v.Type().Key()); ok && k.Comparable() && v.MapIndex(k).IsValid() {
			return v.MapIndex(k).Interface()
		}
	case reflect.Slice, reflect.String:
		if i, ok := convert(key, reflect.TypeFor[int]()); ok && i.Int() >= 0 && i.Int() < int64(v.Len()) {
			return v.Index(int(i.Int())).Interface()
		}
	}
	return nil
}

func (r *renderer) print(s site, args []any) (any, error) {
	if u, ok := firstUndefined(args); ok {
		return nil, r.notSet(u)
	}
	if args[0] == nil {
		return nil, r.notSet(absence{site: s, name: s.source}.value())
	}
	return args[0], nil
}
