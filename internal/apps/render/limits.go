package render

import (
	"math"
	"reflect"
	"strings"
	"text/template"
)

// The limits make a runaway template fail soon, rather than fill the memory or never end.
const (
	maxBytes = 16 << 20 // of the result, and of any value on the way
	maxSteps = 1_000_000
	maxDepth = 200

	errTooLarge plainError = "exceeds the limit of 16 MiB; look for a loop or a count that runs away"
	errTooLong  plainError = "exceeds the limit of 1,000,000 rounds of loops and calls of templates"
	errTooDeep  plainError = "makes a value that contains itself, or is nested more than 200 deep"
)

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxBytes {
		return 0, errTooLarge
	}
	return b.text.Write(p)
}

// loop counts the rounds of a range before it starts.
func (r *renderer) loop(s site, args []any) (any, error) {
	var rounds int64
	switch v := reflect.ValueOf(args[0]); {
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
		rounds = int64(v.Len())
	case v.CanInt():
		rounds = max(0, v.Int())
	case v.IsValid():
		return nil, r.errorAt(s, "range %s: needs a list, a map or a whole number, not %T; splitList makes a list of text", s.source, args[0])
	}
	return args[0], r.spend(s, rounds)
}

// enter counts the call of a template, which may have no argument.
func (r *renderer) enter(s site, args []any) (any, error) {
	return append(args, nil)[0], r.spend(s, 1)
}

func (r *renderer) spend(s site, steps int64) error {
	if steps > int64(maxSteps-r.steps) {
		return r.errorAt(s, "the template %s", errTooLong)
	}
	r.steps += int(steps)
	return nil
}

// checkSize also finds a map that holds itself, which would crash whatever prints it.
func checkSize(value any) error {
	left := maxBytes
	var walk func(v reflect.Value, depth int) error
	walk = func(v reflect.Value, depth int) error {
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if left--; v.Kind() == reflect.String {
			left -= v.Len() - 1
		}
		switch {
		case left < 0:
			return errTooLarge
		case depth > maxDepth:
			return errTooDeep
		case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
			for _, element := range v.Seq2() {
				left -= 8 // even an empty element takes room
				if err := walk(element, depth+1); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return walk(reflect.ValueOf(value), 0)
}

// boundGenerators refuses beforehand the calls by which a small argument asks for a huge result.
func boundGenerators(functions template.FuncMap) {
	const perNumber = maxBytes / maxSteps
	span := func(from, to int) float64 { return math.Abs(float64(to) - float64(from)) }
	count := func(args []reflect.Value) float64 { return float64(args[0].Int()) }
	indented := func(args []reflect.Value) float64 {
		return count(args) * float64(1+strings.Count(args[1].String(), "\n"))
	}
	for name, size := range map[string]func(args []reflect.Value) float64{
		"randAlpha": count, "randAlphaNum": count, "randAscii": count, "randNumeric": count, "randBytes": count,
		"indent": indented, "nindent": indented,
		"repeat": func(args []reflect.Value) float64 { return count(args) * float64(args[1].Len()) },
		"replace": func(args []reflect.Value) float64 {
			return float64(strings.Count(args[2].String(), args[0].String())) * float64(args[1].Len())
		},
		"until": func(args []reflect.Value) float64 { return perNumber * math.Abs(count(args)) },
		"untilStep": func(args []reflect.Value) float64 {
			return perNumber * span(int(args[0].Int()), int(args[1].Int())) / max(1, span(0, int(args[2].Int())))
		},
		"seq": func(args []reflect.Value) float64 {
			switch n := args[0].Interface().([]int); len(n) {
			case 1:
				return perNumber * span(1, n[0])
			case 2:
				return perNumber * span(n[0], n[1])
			case 3:
				return perNumber * span(n[0], n[2]) / max(1, span(0, n[1]))
			}
			return 0
		},
	} {
		function := reflect.ValueOf(functions[name])
		functions[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			if size(args) > maxBytes {
				panic(errTooLarge) // as sprig's functions do, having no error to return
			}
			if function.Type().IsVariadic() {
				return function.CallSlice(args)
			}
			return function.Call(args)
		}).Interface()
	}
}
