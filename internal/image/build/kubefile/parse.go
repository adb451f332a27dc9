// Package kubefile reads the part of the Dockerfile language that describes a cluster image.
//
// BuildKit's parser is not used: its module would raise the versions of some thirty others,
// Kubernetes' own dependencies among them.
package kubefile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/slipway/slipway/internal/image/build/text"
)

// MaxSize is the size of the largest Kubefile.
const MaxSize = 1 << 20

// File is a Kubefile whose variables have not been filled in.
type File struct {
	name string
	// globals are the ARG instructions before from.
	globals []instruction
	from    instruction
	body    []instruction
}

type instruction struct {
	// line is where the instruction starts.
	line    int
	keyword string
	flags   []string
	rest    string
}

var escapeDirective = regexp.MustCompile("(?i)^#\\s*escape\\s*=\\s*`")

// Parse reports every instruction and flag that cannot be honoured. The name is for messages.
func Parse(name string, data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	content, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &File{name: name}
	var problems []error
	for _, in := range split(content) {
		if err := f.add(in); err != nil {
			problems = append(problems, f.errorAt(in, err))
			// The lines of a here-document are no instructions.
			if strings.Contains(in.rest, "<<") {
				break
			}
		}
	}
	if len(problems) == 0 && f.from.line == 0 {
		return nil, fmt.Errorf("%s has no FROM: start it with FROM scratch", name)
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return f, nil
}

func (f *File) errorAt(in instruction, err error) error {
	return fmt.Errorf("%s:%d: %w", f.name, in.line, err)
}

// split drops comments and joins the lines that end in a backslash.
func split(content string) []instruction {
	var (
		found  []instruction
		joined strings.Builder
		start  int
	)
	for i, line := range strings.Split(content, "\n") {
		trimmed := strings.TrimSpace(line)
		if len(found) == 0 && start == 0 && escapeDirective.MatchString(trimmed) {
			return []instruction{{line: i + 1, keyword: "#"}}
		}
		if trimmed == "" || trimmed[0] == '#' {
			continue
		}
		if start == 0 {
			start = i + 1
		}
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		if strings.HasSuffix(line, `\`) && !strings.HasSuffix(line, `\\`) {
			joined.WriteString(line[:len(line)-1])
			continue
		}
		found = append(found, newInstruction(start, joined.String()+line))
		joined.Reset()
		start = 0
	}
	if strings.TrimSpace(joined.String()) != "" {
		found = append(found, newInstruction(start, joined.String()))
	}
	return found
}

func newInstruction(line int, whole string) instruction {
	in := instruction{line: line}
	in.keyword, in.rest = cutWord(whole)
	in.keyword = strings.ToUpper(in.keyword)
	for strings.HasPrefix(in.rest, "--") {
		var flag string
		flag, in.rest = cutWord(in.rest)
		in.flags = append(in.flags, flag)
	}
	return in
}

func cutWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

func (f *File) add(in instruction) error {
	first := in.keyword == "FROM" && f.from.line == 0
	if first {
		f.from = in
	}
	switch err := in.check(); {
	case err != nil || first:
		return err
	case in.keyword == "FROM":
		return errors.New("a second FROM is not supported: a Kubefile has one stage")
	case f.from.line != 0:
		f.body = append(f.body, in)
	case in.keyword == "ARG":
		f.globals = append(f.globals, in)
	default:
		return fmt.Errorf("%s comes before FROM: start the file with FROM scratch", in.keyword)
	}
	return nil
}

func (in instruction) check() error {
	known := []string{"FROM", "ARG", "LABEL", "ENV", "COPY", "CMD", "ENTRYPOINT"}
	if in.keyword == "#" {
		return errors.New("the escape directive is not supported: continue lines with a backslash")
	}
	if !slices.Contains(known, in.keyword) {
		if cure := cureFor(in.keyword); cure != "" {
			return fmt.Errorf("%s is not supported: %s", in.keyword, cure)
		}
		return fmt.Errorf("%.40q is not supported: a Kubefile has %s", in.keyword, strings.Join(known, ", "))
	}
	for _, flag := range in.flags {
		if name, _, _ := strings.Cut(flag, "="); in.keyword != "COPY" || name != "--chmod" {
			return fmt.Errorf("%s %s is not supported: the only flag is COPY --chmod", in.keyword, name)
		}
	}
	switch {
	case in.rest == "":
		return fmt.Errorf("%s has nothing after it", in.keyword)
	case !utf8.ValidString(in.rest):
		return errors.New("the line is not UTF-8: save the file as UTF-8")
	case in.keyword == "COPY" && strings.HasPrefix(in.rest, "<<"):
		return errors.New("COPY from a here-document is not supported: put the text in a file")
	}
	return nil
}

func cureFor(keyword string) string {
	switch keyword {
	case "RUN":
		return "nothing runs during a build; prepare the files first, or use CMD to run it on the cluster"
	case "ADD":
		return "download or unpack the files first, and use COPY"
	case "MAINTAINER":
		return "use LABEL maintainer=NAME"
	case "WORKDIR":
		return "commands start in the image's root, so write paths from there"
	case "APP", "CNI", "CSI", "APPCMDS", "APPENV", "LAUNCH", "CMDS", "KUBEVERSION":
		return "it is sealer's own; use COPY, ENV and CMD"
	}
	return ""
}
