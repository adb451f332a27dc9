package clusterfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/output/suggest"
)

// Problem is one fault in a Clusterfile.
type Problem struct {
	File    string
	Line    int    // from 1; 0 when the fault is not on any line
	Path    string // such as spec.hosts[0].roles; empty when it is not in a field
	Message string
}

// String formats the problem as file:line: path: message.
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place = fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	parts := slices.DeleteFunc([]string{place, p.Path, p.Message}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// Error says why a Clusterfile was refused.
type Error struct {
	Problems []Problem // in file order

	cause error
}

// Error lists the problems, one on a line, and counts those past a screenful.
func (e *Error) Error() string {
	const shown = 40
	var lines []string
	for i, p := range e.Problems {
		if i == shown {
			lines = append(lines, fmt.Sprintf("and %d more", len(e.Problems)-shown))
			break
		}
		lines = append(lines, p.String())
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the failure to read the file, if that is what went wrong.
func (e *Error) Unwrap() error { return e.cause }

// report collects problems. It remembers the line of every field, so that checks
// of the decoded values need to know only paths, whatever those were read from.
type report struct {
	file     string
	problems []Problem
	lines    map[string]int
	faulty   map[string]bool
}

func newReport(file string) *report {
	return &report{file: file, lines: map[string]int{}, faulty: map[string]bool{}}
}

// addAt records a problem on a known line.
func (r *report) addAt(line int, path, format string, args ...any) {
	r.problems = append(r.problems, Problem{File: r.file, Line: line, Path: path, Message: fmt.Sprintf(format, args...)})
}

// addAll records what the checks of a dialect or of kubeadm's documents have found.
func (r *report) addAll(found []kubeadm.Problem) { r.problems = append(r.problems, r.inFile(found)...) }

func (r *report) inFile(found []kubeadm.Problem) (problems []Problem) {
	for _, p := range found {
		problems = append(problems, Problem{File: r.file, Line: p.Line, Path: p.Path, Message: p.Message})
	}
	return problems
}

// add records a problem with a field, unless it only follows from an earlier one.
func (r *report) add(path, format string, args ...any) {
	if !r.failed(path) {
		r.faulty[path] = true
		r.addAt(r.line(path), path, format, args...)
	}
}

// failed reports whether the field, or one that holds it, has been refused.
func (r *report) failed(path string) bool {
	for ; path != ""; path = parent(path) {
		if r.faulty[path] {
			return true
		}
	}
	return false
}

// given reports whether the file sets the field, or tries to.
func (r *report) given(path string) bool {
	_, ok := r.lines[path]
	return ok || r.failed(path)
}

// line returns the line of the field or, if it is absent, of the nearest one that would hold it.
func (r *report) line(path string) int {
	for ; path != ""; path = parent(path) {
		if line, ok := r.lines[path]; ok {
			return line
		}
	}
	return r.lines[""]
}

// seeAlso points a message at the other field in a conflict.
func (r *report) seeAlso(path string) string {
	if line := r.line(path); line > 0 {
		return fmt.Sprintf(" (see line %d)", line)
	}
	return ""
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	// A fault under an anchor comes up again at every alias.
	problems := distinct(r.problems)
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &Error{Problems: problems}
}

func child(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func parent(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }

// quote shows a user's text in a message, cut short if it is long.
func quote(s string) string {
	const limit = 80
	if len([]rune(s)) > limit {
		return fmt.Sprintf("%.*q...", limit, s)
	}
	return fmt.Sprintf("%q", s)
}

// unknown describes a word that is not among the known ones.
func unknown(what, word string, known []string) error {
	if nearest, ok := suggest.Nearest(word, known); ok {
		return fmt.Errorf("unknown %s %s; did you mean %q?", what, quote(word), nearest)
	}
	return fmt.Errorf("unknown %s %s; use one of %s", what, quote(word), strings.Join(known, ", "))
}
