// Package shell reads an image's commands, and the scripts that they call, to tell which programs
// they start. It runs nothing, and takes every branch.
package shell

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// Unknown stands in a word for what only a run can tell. It can be any part of an image's name.
	Unknown = "slipwayunknownvalue"
	// Unset stands for a variable that has no value, which a cluster may give it.
	Unset = Unknown + "unset"

	// root is where the image seems to lie.
	root = "/slipway-image"
	// These bound the work for a program that recurses or multiplies its values.
	maxSteps, maxDepth, maxValues, maxText = 50_000, 16, 32, 1 << 20
)

// Source is an image as the node will have it.
type Source struct {
	Commands []string
	Env      map[string]string
	// Paths lists the files, and Read returns the text of one.
	Paths []string
	Read  func(path string) (string, bool)
}

// Call is one start of a program.
type Call struct {
	// Place is CMD, or the script's path.
	Place string
	// Words has the program's name without its folder, and then the arguments.
	Words []string
	// Input is the standard input.
	Input string
	// Varies says that the words depend on a variable.
	Varies bool

	dir     string
	source  *Source
	written map[string]string
}

// File is one of the image's, or one that an earlier command wrote.
type File struct {
	Path string
	// Text is set if a command wrote the file.
	Text *string
}

// Path makes an argument relative to the image's root, if it lies below that.
func (c Call) Path(argument string) string {
	if !path.IsAbs(argument) && !strings.HasPrefix(argument, Unknown) {
		argument = path.Join(c.dir, argument)
	}
	return path.Clean(strings.TrimPrefix(path.Clean(argument)+"/", root+"/"))
}

// Files returns those that an argument may mean: by name, by a pattern, or as their folder.
func (c Call) Files(argument string) (files []File) {
	name := c.Path(argument)
	if text, ok := c.written[name]; ok {
		return []File{{Path: name, Text: &text}}
	}
	// What is unknown in front is most often the script's own folder.
	tail, anywhere := strings.CutPrefix(strings.Replace(name, Unset, Unknown, 1), Unknown+"/")
	for _, file := range c.source.Paths {
		for at := file; ; at = path.Dir(at) {
			if matches, _ := path.Match(name, at); matches || at == name || anywhere && strings.HasSuffix("/"+at, "/"+tail) {
				files = append(files, File{Path: file})
				break
			}
			if at == "." || at == "/" {
				break
			}
		}
	}
	return files
}

// Read returns the text of the one file that an argument means.
func (c Call) Read(argument string) (name, text string, ok bool) {
	files := c.Files(argument)
	if len(files) != 1 {
		return "", "", false
	}
	if files[0].Text != nil {
		return files[0].Path, *files[0].Text, true
	}
	text, ok = c.source.Read(files[0].Path)
	return files[0].Path, text, ok
}

// reading is what all the shells of one image share.
type reading struct {
	source       Source
	calls        []Call
	written      map[string]string
	steps, depth int
}

var podVariable = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// Calls lists the calls in order. It is not complete if the commands are too much to follow.
func Calls(source Source) (calls []Call, complete bool) {
	r := &reading{source: source, written: map[string]string{}}
	for _, line := range source.Commands {
		// As in a pod's command, $(NAME) is a variable and $$ a dollar.
		line = podVariable.ReplaceAllStringFunc(line, func(match string) string {
			name := strings.Trim(match, "$()")
			if _, known := source.Env[name]; known || name != "" && name == strings.ToUpper(name) {
				return "${" + name + "}"
			}
			return strings.Replace(match, "$$", "$", 1)
		})
		s := &shell{reading: r, place: "CMD", dir: root, values: map[string][]expand.Variable{}, functions: map[string]*syntax.Stmt{}}
		for name, value := range source.Env {
			s.set(name, text(value))
		}
		s.program(line, "")
	}
	return r.calls, r.steps <= maxSteps
}

// shell is the state of one process.
type shell struct {
	*reading
	place, dir string
	// values has all that each variable may hold, the likeliest last.
	values    map[string][]expand.Variable
	functions map[string]*syntax.Stmt
	// arguments starts with $0.
	arguments []string
	// uncertain says that the present statement may not run.
	uncertain bool
}

func (s *shell) child() *shell {
	child := *s
	child.values, child.functions = maps.Clone(s.values), maps.Clone(s.functions)
	return &child
}

// program reads what is shell, and leaves all else to the node.
func (s *shell) program(code, input string) (output string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(code, "\r\n", "\n")), "")
	if err != nil {
		return Unknown
	}
	return s.statements(parsed.Stmts, input)
}

func (s *shell) statements(list []*syntax.Stmt, input string) (output string) {
	if s.depth++; s.depth <= 4*maxDepth {
		for _, each := range list {
			output = bounded(output + s.statement(each, input))
		}
	}
	s.depth--
	return output
}

func (s *shell) perhaps(input string, list ...*syntax.Stmt) string {
	defer func(before bool) { s.uncertain = before }(s.uncertain)
	s.uncertain = true
	return s.statements(list, input)
}

func (s *shell) statement(statement *syntax.Stmt, input string) string {
	if s.steps++; s.steps > maxSteps {
		return Unknown
	}
	var toFile *syntax.Redirect
	for _, redirect := range statement.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = s.document(redirect)
		case syntax.WordHdoc:
			input = s.literal(redirect.Word)
		case syntax.RdrIn:
			input = s.content(s.literal(redirect.Word))
		case syntax.RdrOut, syntax.AppOut:
			if redirect.N == nil || redirect.N.Value == "1" {
				toFile = redirect
			}
		}
	}
	output := s.command(statement.Cmd, input)
	if toFile == nil {
		return output
	}
	name := s.literal(toFile.Word)
	if toFile.Op == syntax.AppOut {
		if _, before, ok := s.here().Read(name); ok {
			output = before + output
		}
	}
	s.write(name, output)
	return ""
}

func (s *shell) command(command syntax.Command, input string) (output string) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return s.simple(c, input)
	case *syntax.DeclClause:
		s.assign(c.Args)
	case *syntax.BinaryCmd:
		first := s.statement(c.X, input)
		if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
			return s.statement(c.Y, first)
		}
		return first + s.perhaps(input, c.Y)
	case *syntax.Block:
		return s.statements(c.Stmts, input)
	case *syntax.Subshell:
		return s.child().statements(c.Stmts, input)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return s.statement(c.Stmt, input)
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			s.functions[c.Name.Value] = c.Body
		}
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			output += s.perhaps(input, slices.Concat(c.Cond, c.Then)...)
		}
	case *syntax.WhileClause:
		return s.perhaps(input, slices.Concat(c.Cond, c.Do)...)
	case *syntax.CaseClause:
		for _, item := range c.Items {
			output += s.perhaps(input, item.Stmts...)
		}
	case *syntax.ForClause:
		loop, ok := c.Loop.(*syntax.WordIter)
		if !ok {
			return s.perhaps(input, c.Do...)
		}
		for _, item := range s.fields(loop.Items, nil) {
			s.values[loop.Name.Value] = []expand.Variable{text(item)}
			output = bounded(output + s.statements(c.Do, input))
		}
	}
	return output
}

func bounded(text string) string {
	if len(text) > maxText {
		return Unknown
	}
	return text
}
