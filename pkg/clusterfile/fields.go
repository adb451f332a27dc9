package clusterfile

import (
	"reflect"
	"slices"
	"strings"
)

// field is a struct field as the file sees it. The decoder, the encoder and the
// schema all work from these, so they cannot disagree.
type field struct {
	reflect.StructField
	key                             string
	required, single, secret, block bool
	isSwitch                        bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		if key := f.Tag.Get("yaml"); key != "" {
			form := strings.Split(f.Tag.Get("form"), ",")
			fields = append(fields, field{
				StructField: f,
				key:         key,
				required:    slices.Contains(form, "required"),
				single:      slices.Contains(form, "single"),
				secret:      slices.Contains(form, "secret"),
				block:       slices.Contains(form, "block"),
				isSwitch:    slices.Contains(form, "switch"),
			})
		}
	}
	return fields
}

// textValue is a type that the file spells as one piece of text.
type textValue interface {
	parse(text string) error
}

// validateChoice checks a field that is empty or one of a few words.
func validateChoice[T ~string](value T, what string, known []string, path string, r *report) {
	if value != "" && !slices.Contains(known, string(value)) {
		r.add(path, "%v", unknown(what, string(value), known))
	}
}

// choose parses a textValue that is one of a few words.
func choose[T ~string](target *T, what, text string, known []string) error {
	if !slices.Contains(known, text) {
		return unknown(what, text, known)
	}
	*target = T(text)
	return nil
}

// distinct returns the first of each group of equal values, in their order.
func distinct[T comparable](values []T) (firsts []T) {
	seen := map[T]bool{}
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			firsts = append(firsts, value)
		}
	}
	return firsts
}
