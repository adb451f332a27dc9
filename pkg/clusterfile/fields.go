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
	key                      string
	required, single, secret bool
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
			})
		}
	}
	return fields
}

// textValue is a type that the file spells as one piece of text.
type textValue interface {
	parse(text string) error
}

// choose parses a textValue that is one of a few words.
func choose[T ~string](target *T, what, text string, known []string) error {
	if !slices.Contains(known, text) {
		return unknown(what, text, known)
	}
	*target = T(text)
	return nil
}
