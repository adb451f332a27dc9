package shell

import (
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	// wrapperWord fits the programs that start another, and their options.
	wrapperWord  = regexp.MustCompile(`^(sudo|env|exec|nohup|nice|timeout|xargs|-.*|\w+=.*|[0-9][0-9.]*[smh]?)$`)
	shellName    = regexp.MustCompile(`^(ba|da|a|k|z)?sh$`)
	shellShebang = regexp.MustCompile(`^#!.*[/ ](ba|da|a|k|z)?sh\b`)
)

func (s *shell) here() Call {
	return Call{Place: s.place, dir: s.dir, source: &s.source, written: s.written}
}

// write leaves the earlier calls their view of the files.
func (s *shell) write(name, content string) {
	if name != "/dev/null" && len(s.written) < maxValues*maxValues {
		name = s.here().Path(name)
		s.written = maps.Clone(s.written)
		s.written[name] = bounded(content)
	}
}

func (s *shell) content(name string) string {
	if _, text, ok := s.here().Read(name); ok {
		return text
	}
	return Unknown
}

func (s *shell) simple(call *syntax.CallExpr, input string) (output string) {
	if len(call.Args) == 0 {
		s.assign(call.Assigns)
		return ""
	}
	if len(call.Assigns) > 0 {
		s = s.child()
		s.uncertain = false
		s.assign(call.Assigns)
	}
	choices, varies := s.choices(call)
	for _, chosen := range choices {
		output = s.start(s.fields(call.Args, chosen), input, varies)
	}
	return output
}

// start returns the output of the few programs that pass on paths and manifests.
func (s *shell) start(words []string, input string, varies bool) (output string) {
	for len(words) > 1 && (words[0] == Unset || wrapperWord.MatchString(words[0]) || words[0] == "command" && words[1] != "-v") {
		words = words[1:]
	}
	if s.steps++; len(words) == 0 || s.steps > maxSteps {
		return ""
	}
	name, arguments := path.Base(words[0]), words[1:]
	operands := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return strings.HasPrefix(word, "-") })
	switch first := append(operands, "")[0]; {
	case s.functions[words[0]] != nil:
		defer func(before []string) { s.arguments = before }(s.arguments)
		s.arguments = append([]string{root + "/" + s.place}, arguments...)
		return s.nested(func() string { return s.statement(s.functions[words[0]], input) })
	case name == "cd" || name == "pushd":
		s.values["OLDPWD"], s.dir = []expand.Variable{text(s.dir)}, s.absolute(first)
		if first == "" {
			s.dir = Unknown
		}
	case name == "popd":
		s.dir = Unknown
	case name == "shift" && len(s.arguments) > 1:
		s.arguments = slices.Concat(s.arguments[:1], s.arguments[2:])
	case name == "pwd":
		return s.dir + "\n"
	case name == "dirname":
		return path.Dir(first) + "\n"
	case name == "realpath" || name == "readlink":
		return s.absolute(first) + "\n"
	case name == "echo":
		return strings.Join(arguments, " ") + "\n"
	case name == "cat" && first == "":
		return input
	case name == "cat":
		for _, file := range operands {
			output = bounded(output + s.content(file))
		}
	case name == "envsubst":
		return os.Expand(input, func(name string) string {
			return (&environ{shell: s, bare: map[string]bool{name: true}}).Get(name).String()
		})
	case name == "eval":
		return s.nested(func() string { return s.program(strings.Join(arguments, " "), input) })
	case name == "source" || words[0] == ".":
		return s.script(append(operands, ""), input, len(operands) > 1)
	case shellName.MatchString(name):
		return s.child().interpreter(arguments, input)
	case strings.Contains(words[0], "/") && s.isScript(words[0]):
		return s.child().script(words, input, true)
	default:
		call := s.here()
		call.Words, call.Input, call.Varies = append([]string{name}, arguments...), input, varies
		s.calls = append(s.calls, call)
		return OutputOf(name)
	}
	return output
}

// OutputOf stands for what a program prints.
func OutputOf(program string) string { return Unknown + strings.ToLower(program) }

func (s *shell) absolute(name string) string {
	if path.IsAbs(name) || strings.HasPrefix(name, Unknown) {
		return path.Clean(name)
	}
	return path.Join(s.dir, name)
}

func (s *shell) nested(read func() string) string {
	defer func(before int) { s.depth = before }(s.depth)
	if s.depth += 4; s.depth > 4*maxDepth {
		return Unknown
	}
	return read()
}

func (s *shell) isScript(name string) bool {
	_, code, ok := s.here().Read(name)
	return ok && (shellShebang.MatchString(code) || !strings.HasPrefix(code, "#!") && !strings.ContainsRune(code, 0))
}

// interpreter takes the arguments of sh.
func (s *shell) interpreter(arguments []string, input string) string {
	for i, word := range arguments {
		switch isOption := strings.HasPrefix(word, "-"); {
		case isOption && !strings.HasPrefix(word, "--") && strings.Contains(word, "c") && i+1 < len(arguments):
			s.arguments = arguments[i+2:]
			return s.nested(func() string { return s.program(arguments[i+1], input) })
		case !isOption && word != "pipefail":
			return s.script(arguments[i:], input, true)
		}
	}
	return s.nested(func() string { return s.program(input, "") })
}

// script reads the file that the first word names.
func (s *shell) script(words []string, input string, ownArguments bool) string {
	name, code, ok := s.here().Read(words[0])
	if !ok {
		return Unknown
	}
	defer func(place string, arguments []string) { s.place, s.arguments = place, arguments }(s.place, s.arguments)
	if s.place = name; ownArguments {
		s.arguments = append([]string{root + "/" + name}, words[1:]...)
	}
	return s.nested(func() string { return s.program(code, input) })
}
