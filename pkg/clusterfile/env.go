package clusterfile

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Env maps the names of variables to their values.
type Env map[string]string

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// List returns the variables as NAME=value, sorted by name.
func (e Env) List() []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}

// set adds NAME=value. Its errors do not repeat the entry, which may be private.
func (e *Env) set(entry string) error {
	name, value, ok := strings.Cut(entry, "=")
	switch {
	case !ok:
		return errors.New("must be NAME=value; put an entry that has a comma in quotes")
	case !variableName.MatchString(name):
		return errors.New("the name before = must be letters, digits and _, with no space and no digit first")
	case strings.ContainsRune(value, 0):
		return errNUL
	}
	if *e == nil {
		*e = Env{}
	}
	(*e)[name] = value
	return nil
}
