// Package render fills in Go templates: Clusterfiles, and the .tmpl files of cluster images.
//
// It differs from text/template in three ways. A variable that is not set is an error, unless
// the template tests it or gives a default. Errors never show a value, since values may be
// secrets. And a template reaches neither the network nor the process's environment.
package render

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

// Options say what a template may see besides its data.
type Options struct {
	// Getenv serves env and expandenv. If it is nil, no variable is set.
	Getenv func(string) (string, bool)
	// EmptyEnvDefault makes default (env "X") .y empty, and no error, when neither is set.
	// Clusterfiles of sealos say that of what may be left out altogether.
	EmptyEnvDefault bool
}

// Error says why a template could not be rendered.
type Error struct {
	File    string
	Line    int // from 1; 0 when the fault is not on any line
	Message string
}

// Error formats the fault as file:line: message.
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// rootName stands for the file in text/template's messages, so that they can be taken apart.
const rootName = "(root)"

// renderer holds the state of one call of Text.
type renderer struct {
	file, text      string
	getenv          func(string) (string, bool)
	emptyEnvDefault bool
	functions       template.FuncMap
	sites           []site
	steps           int
}

// Text renders a template, which errors call name. The data is made of maps with string keys,
// lists and plain values, and is left as it is. Any error is an [*Error].
func Text(name, text string, data any, opts Options) (string, error) {
	r := &renderer{file: name, text: text, getenv: opts.Getenv, emptyEnvDefault: opts.EmptyEnvDefault}
	r.functions = r.library()
	root, err := template.New(rootName).Funcs(r.functions).Parse(text)
	if err != nil {
		return "", r.syntaxError(err)
	}
	for _, t := range root.Templates() {
		r.rewriteList(t.Root)
	}
	var out boundedText
	// The hooks are added after parsing, so that only the rewritten tree can call them.
	if err := root.Funcs(r.hooks()).Execute(&out, copyData(data)); err != nil {
		return "", r.runError(err)
	}
	return out.text.String(), nil
}

var (
	placed = regexp.MustCompile(`(?s)^template: \(root\):(\d+):(?:\d+:)? (.*)`)
	// These messages of text/template's quote only the template.
	harmless = regexp.MustCompile(`>: (template "[^"]*" not defined|exceeded maximum template depth|nil is not a command|wrong number of args for (and|or|not)\b)`)
)

func locate(err error) (line int, message string) {
	match := placed.FindStringSubmatch(err.Error())
	if match == nil {
		return 0, err.Error()
	}
	line, _ = strconv.Atoi(match[1])
	return line, match[2]
}

func (r *renderer) syntaxError(err error) error {
	line, message := locate(err)
	message = strings.ReplaceAll(message, rootName+":", "line ")
	return &Error{r.file, line, "not a valid template: " + message + `; for a literal {{ write {{ "{{" }}`}
}

func (r *renderer) runError(err error) error {
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	if errors.Is(err, errTooLarge) {
		return &Error{File: r.file, Message: "the result " + errTooLarge.Error()}
	}
	line, message := locate(err)
	if match := harmless.FindStringSubmatch(message); match != nil {
		return &Error{r.file, line, match[1]}
	}
	return &Error{r.file, line, "a value here is of the wrong kind, or is given arguments though it is not a function"}
}

// spelt reports whether the template itself has the text, which is then safe to show.
func (r *renderer) spelt(text string) bool { return strings.Contains(r.text, text) }
