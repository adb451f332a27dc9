package shell

import (
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: bounded(value)}
}

func list(values []string) expand.Variable {
	if len(strings.Join(values, " ")) > maxText {
		return text(Unknown)
	}
	return expand.Variable{Set: true, Kind: expand.Indexed, List: values}
}

// set keeps the earlier values if the assignment may not run.
func (s *shell) set(name string, values ...expand.Variable) {
	if s.uncertain {
		values = slices.Concat(s.values[name], values)
	}
	s.values[name] = values[max(0, len(values)-maxValues):]
}

// choice gives some variables a value other than their likeliest.
type choice map[string]expand.Variable

// choices returns the likeliest one, and one for each other value of each variable that a node uses.
func (s *shell) choices(node syntax.Node) (all []choice, varies bool) {
	for each := range syntax.Preorder(node) {
		if use, ok := each.(*syntax.ParamExp); ok && use.Param != nil {
			varies = true
			values := s.values[use.Param.Value]
			for _, value := range values[:max(0, len(values)-1)] {
				other := choice{use.Param.Value: value}
				if len(all) < maxValues && !slices.ContainsFunc(all, func(c choice) bool { return reflect.DeepEqual(c, other) }) {
					all = append(all, other)
				}
			}
		}
	}
	return append(all, nil), varies
}

func (s *shell) assign(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name == nil || a.Naked {
			continue
		}
		var values []expand.Variable
		choices, _ := s.choices(a)
		for _, chosen := range choices {
			var before expand.Variable
			if a.Append {
				before = (&environ{shell: s, chosen: chosen}).Get(a.Name.Value)
			}
			if a.Array == nil {
				values = append(values, text(before.String()+s.literalWith(a.Value, chosen)))
				continue
			}
			var words []*syntax.Word
			for _, element := range a.Array.Elems {
				if element.Value != nil {
					words = append(words, element.Value)
				}
			}
			values = append(values, list(slices.Concat(before.List, s.fields(words, chosen))))
		}
		s.set(a.Name.Value, values...)
	}
}

// environ serves the expansion of one word.
type environ struct {
	*shell
	chosen choice
	// bare has the variables that the word uses without a default.
	bare map[string]bool
}

func (e *environ) Get(name string) expand.Variable {
	position, err := strconv.Atoi(name)
	switch value, isChosen := e.chosen[name]; {
	case isChosen:
		return value
	case len(e.values[name]) > 0:
		return e.values[name][len(e.values[name])-1]
	case name == "PWD":
		return text(e.dir)
	case name == "@" || name == "*":
		return list(e.arguments[min(1, len(e.arguments)):])
	case name == "BASH_SOURCE":
		return list([]string{root + "/" + e.place})
	case err == nil && position >= 0 && position < len(e.arguments):
		return text(e.arguments[position])
	case e.bare[name]:
		return text(Unset)
	}
	return expand.Variable{}
}

// Set serves ${NAME:=default}.
func (e *environ) Set(name string, value expand.Variable) error {
	e.set(name, value)
	return nil
}

func (e *environ) Each(func(string, expand.Variable) bool) {}

func (s *shell) config(word *syntax.Word, chosen choice) *expand.Config {
	env := &environ{shell: s, chosen: chosen, bare: map[string]bool{}}
	for node := range syntax.Preorder(word) {
		if use, ok := node.(*syntax.ParamExp); ok && use.Param != nil && use.Exp == nil {
			env.bare[use.Param.Value] = true
		}
	}
	return &expand.Config{
		Env: env,
		CmdSubst: func(w io.Writer, inner *syntax.CmdSubst) error {
			_, err := io.WriteString(w, s.child().statements(inner.Stmts, ""))
			return err
		},
		ProcSubst: func(inner *syntax.ProcSubst) (string, error) {
			name := fmt.Sprint("/dev/fd/", s.steps)
			s.write(name, s.child().statements(inner.Stmts, ""))
			return name, nil
		},
	}
}

func (s *shell) fields(words []*syntax.Word, chosen choice) (all []string) {
	for _, word := range words {
		fields, err := expand.Fields(s.config(word, chosen), word)
		if err != nil {
			fields = []string{Unknown}
		}
		all = append(all, fields...)
	}
	return all
}

func (s *shell) literal(word *syntax.Word) string { return s.literalWith(word, nil) }

func (s *shell) literalWith(word *syntax.Word, chosen choice) string {
	if word == nil {
		return ""
	}
	value, err := expand.Literal(s.config(word, chosen), word)
	if err != nil {
		return Unknown
	}
	return value
}

var leadingTabs = regexp.MustCompile(`(?m)^\t+`)

func (s *shell) document(redirect *syntax.Redirect) string {
	if redirect.Hdoc == nil {
		return ""
	}
	value, err := expand.Document(s.config(redirect.Hdoc, nil), redirect.Hdoc)
	if err != nil {
		return Unknown
	}
	if redirect.Op == syntax.DashHdoc {
		return leadingTabs.ReplaceAllString(value, "")
	}
	return value
}
