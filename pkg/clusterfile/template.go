package clusterfile

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/apps/render"
	"github.com/slipway/slipway/pkg/clusterfile/internal/dialect"
)

var usesValues = regexp.MustCompile(`\{\{(?:[^}]|\}[^}])*?\.Values\b`)

// isTemplate reports whether a file is rendered even with no values. One of ours is not for
// braces alone, which may be a Config's data for a .tmpl file.
func isTemplate(text string) bool {
	if !strings.Contains(text, "{{") {
		return false
	}
	from := dialect.Guess(text)
	return from == dialect.Sealos || from == dialect.Native && usesValues.MatchString(text)
}

// renderTemplate returns the rendered text, and where its lines came from.
func renderTemplate(text string, opts LoadOptions, r *report) (string, lineOrigins, bool) {
	given, ok := readValues(opts, r)
	if !ok {
		return "", nil, false
	}
	options := render.Options{Getenv: os.LookupEnv, EmptyEnvDefault: dialect.Guess(text) == dialect.Sealos}
	run := func(text string) (string, error) {
		return render.Text(r.file, text, map[string]any{"Values": given}, options)
	}
	rendered, err := run(text)
	if failure, ok := errors.AsType[*render.Error](err); ok {
		r.addAt(failure.Line, "", "%s%s", failure.Message, templateHint(text, failure))
		return "", nil, false
	} else if err != nil {
		r.addAt(0, "", "%v", err)
		return "", nil, false
	}
	if len(rendered) > maxFileBytes {
		r.addAt(0, "", "once rendered, the file is larger than the limit of %d MiB", maxFileBytes>>20)
		return "", nil, false
	}
	if rendered, ok = plainText(rendered, r); !ok {
		return "", nil, false
	}

	marked, err := run(markLines(text))
	if err != nil || strings.Count(marked, "\n") != strings.Count(rendered, "\n") {
		r.file += " (rendered)"
		return rendered, nil, true
	}
	return rendered, readMarks(marked), true
}

func templateHint(text string, failure *render.Error) string {
	lines := strings.Split(text, "\n")
	switch {
	case failure.Line < 1 || failure.Line > len(lines) || strings.Contains(failure.Message, `"{{"`):
		return ""
	case strings.Contains(lines[failure.Line-1], ".Values"):
		return " (.Values come from --values and --set)"
	}
	return ` (the file is a template; for a literal {{ write {{ "{{" }})`
}

// lineOrigins holds, for each line of a rendered text, the line of the template that made it.
// It is nil for a file that is no template.
type lineOrigins []int

// lineMark is a character for private use, which a Clusterfile has no reason to hold.
const lineMark = "\uF8F0"

var markedLine = regexp.MustCompile(lineMark + `(\d+)` + lineMark)

// markLines puts its number into each line that starts with plain text. Standing beside that
// text, a mark does not change what {{- and -}} trim.
func markLines(text string) string {
	var out strings.Builder
	inAction := false
	for i, line := range strings.SplitAfter(text, "\n") {
		rest := strings.TrimLeft(line, " \t\n")
		out.WriteString(line[:len(line)-len(rest)])
		if !inAction && rest != "" && !strings.HasPrefix(rest, "{{") {
			fmt.Fprint(&out, lineMark, i+1, lineMark)
		}
		out.WriteString(rest)
		if opened, closed := strings.LastIndex(line, "{{"), strings.LastIndex(line, "}}"); opened != closed {
			inAction = opened > closed
		}
	}
	return out.String()
}

// readMarks gives a line with no mark the origin of the one before.
func readMarks(marked string) lineOrigins {
	var origins lineOrigins
	origin := 1
	for line := range strings.SplitSeq(marked, "\n") {
		if mark := markedLine.FindStringSubmatch(line); mark != nil {
			origin, _ = strconv.Atoi(mark[1]) // it is digits
		}
		origins = append(origins, origin)
	}
	return origins
}

func (o lineOrigins) of(line int) int {
	if line < 1 || line > len(o) {
		return line
	}
	return o[line-1]
}

func (o lineOrigins) moveNodes(nodes []*yaml.Node) {
	for _, n := range nodes {
		n.Line = o.of(n.Line)
		o.moveNodes(n.Content)
	}
}

func (o lineOrigins) moveProblems(problems []Problem) {
	for i := range problems {
		problems[i].Line = o.of(problems[i].Line)
	}
}
