package render

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"
)

// plainError is a function's failure that shows no value. Any other is not passed on.
type plainError string

func (e plainError) Error() string { return string(e) }

// call runs a function, and decides what an undefined argument means to it.
func (r *renderer) call(s site, args []any) (any, error) {
	u, lacking := firstUndefined(args)
	switch s.function {
	case "default", "coalesce", "empty", "all", "any", "dig", "required":
	case "kindIs": // kindIs "invalid" is how charts ask whether a value is set
		if lacking {
			args[len(args)-1] = nil
		}
	case "eq", "ne", "lt", "le", "gt", "ge":
		if lacking && !s.tested {
			return u, nil
		}
		return r.compare(s, args)
	case "list", "tuple", "dict", "set", "unset", "append", "push", "prepend", "concat", "merge", "mergeOverwrite", "fail",
		"mustAppend", "mustPush", "mustPrepend", "mustMerge", "mustMergeOverwrite":
		// To pass it on would drop the other arguments, or the effect, in silence.
		if lacking {
			return nil, r.notSet(u)
		}
	default:
		if lacking {
			return u, nil
		}
	}
	function, ok := r.functions[s.function]
	if !ok {
		return nil, r.errorAt(s, "the function %s is not available", s.function)
	}
	result, err := r.invoke(s, reflect.ValueOf(function), args)
	if a, ok := result.(absence); ok {
		if a.site = s; a.name == "" {
			a.name = s.source
		}
		return a.value(), nil
	}
	return result, err
}

func (r *renderer) invoke(s site, function reflect.Value, args []any) (any, error) {
	result, err := apply(function, args)
	if err == nil {
		err = checkSize(result)
	}
	if plain, ok := errors.AsType[plainError](err); ok {
		return nil, r.errorAt(s, "%s: %s", s.source, plain)
	} else if own, ok := errors.AsType[refusal](err); ok {
		return nil, r.refused(s, own)
	} else if err != nil {
		return nil, r.errorAt(s, "%s: failed on the values that it was given; check their form", s.source)
	}
	return result, nil
}

func apply(function reflect.Value, args []any) (result any, err error) {
	defer func() {
		switch cause := recover().(type) { // many of sprig's functions panic at bad input
		case nil:
		case plainError:
			err = cause
		default:
			err = errors.New("the function panicked")
		}
	}()
	t := function.Type()
	last := t.NumIn() - 1
	if len(args) != t.NumIn() && (!t.IsVariadic() || len(args) < last) {
		return nil, plainError(fmt.Sprintf("%d is the wrong number of arguments", len(args)))
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		want := t.In(min(i, last))
		if t.IsVariadic() && i >= last {
			want = want.Elem()
		}
		var ok bool
		if in[i], ok = convert(arg, want); !ok {
			return nil, plainError(fmt.Sprintf("argument %d must be of type %s, not %T; int and toString convert", i+1, want, arg))
		}
	}
	out := function.Call(in)
	if err, failed := out[len(out)-1].Interface().(error); failed {
		return nil, err
	}
	return out[0].Interface(), nil
}

// convert makes a value fit a type, if nothing is lost.
func convert(value any, t reflect.Type) (reflect.Value, bool) {
	v, zero := reflect.ValueOf(value), reflect.Zero(t)
	isNumber := func(v reflect.Value) bool { return v.CanInt() || v.CanUint() || v.CanFloat() }
	switch {
	case value == nil:
		return zero, slices.Contains([]reflect.Kind{reflect.Interface, reflect.Map, reflect.Slice}, t.Kind())
	case v.Type().AssignableTo(t):
		return v, true
	case isNumber(v) && isNumber(zero):
		return v.Convert(t), v.Convert(t).Convert(v.Type()).Equal(v)
	}
	return zero, false
}

// compare runs one of text/template's comparisons, which only a template can call. What is
// undefined counts as "", 0 or false, whichever the other side is.
func (r *renderer) compare(s site, args []any) (any, error) {
	if len(args) < 2 || len(args) > 2 && s.function != "eq" {
		return nil, r.errorAt(s, "%s: %d is the wrong number of arguments", s.source, len(args))
	}
	t, err := template.New("").Parse("{{" + s.function + " .A .B}}")
	if err != nil {
		return nil, err
	}
	for _, other := range args[1:] {
		a, b := orZero(args[0], other), orZero(other, args[0])
		// Numbers read from JSON or YAML may be floats, where the template has a whole number.
		if isFloat(a) || isFloat(b) {
			a, b = asFloat(a), asFloat(b)
		}
		var answer strings.Builder
		if t.Execute(&answer, struct{ A, B any }{a, b}) != nil {
			return nil, r.errorAt(s, "%s: cannot compare %T with %T; int and toString convert", s.source, a, b)
		}
		if answer.String() == "true" {
			return true, nil
		}
	}
	return false, nil
}

func orZero(value, like any) any {
	if _, lacking := value.(undefined); !lacking {
		return value
	}
	if _, lacking := like.(undefined); lacking {
		return ""
	}
	if like == nil {
		return nil
	}
	return reflect.Zero(reflect.TypeOf(like)).Interface()
}

func isFloat(value any) bool { return reflect.ValueOf(value).CanFloat() }

func asFloat(value any) any {
	if v, ok := convert(value, reflect.TypeFor[float64]()); ok {
		return v.Interface()
	}
	return value
}
