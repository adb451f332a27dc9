package clusterfile

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the root of every document in the text.
func parseYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, doc.Content...)
	}
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explainSyntax reports the parser's failure on the right line, with its likely cause.
func explainSyntax(text string, failure error, r *report) {
	// The parser names the line where the enclosing block began, or none. The
	// fault is on the last line of the shortest text that fails in the same way.
	lines := strings.SplitAfter(text, "\n")
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseYAML(strings.Join(lines[:i+1], ""))
		return err != nil && err.Error() == failure.Error()
	})

	if i, cause := illegalCharacter(lines[:at+1]); cause != "" {
		r.addAt(i+1, "", "this line has %s", cause)
		// The parser often stumbles only on the next line that has content.
		if !slices.ContainsFunc(lines[min(i+1, at):at], hasContent) {
			return
		}
	}
	message := parserPrefix.ReplaceAllString(failure.Error(), "")
	switch {
	case strings.HasPrefix(message, "exceeded max depth"):
		r.addAt(at+1, "", "%v", errTooDeep)
	case strings.HasPrefix(message, "unknown anchor"):
		// The parser's message repeats the word, which may be a password.
		r.addAt(at+1, "", "an alias (*) names no earlier anchor (&); put a value that starts with * in quotes")
	case strings.HasPrefix(lines[at], "<<<<<<<") || strings.HasPrefix(lines[at], "======="):
		r.addAt(at+1, "", "this line marks a merge conflict; resolve it")
	case strings.HasPrefix(strings.TrimSpace(lines[at]), "```"):
		r.addAt(at+1, "", "this line is a Markdown code fence; remove it")
	case strings.Contains(lines[at], "{{"):
		r.addAt(at+1, "", "a file is a template only if it uses .Values or is given --values or --set; put the value in quotes if the {{ is meant")
	default:
		r.addAt(at+1, "", "not valid YAML: %s; check the indentation, and put values with punctuation in quotes", message)
	}
}

func hasContent(line string) bool {
	code, _, _ := strings.Cut(line, "#")
	return strings.TrimSpace(code) != ""
}

// illegalCharacter finds the last of the lines with a character that YAML trips over.
func illegalCharacter(lines []string) (index int, cause string) {
	for i := len(lines) - 1; i >= 0; i-- {
		code, _, _ := strings.Cut(lines[i], "#")
		indent := code[:len(code)-len(strings.TrimLeft(code, " \t-"))]
		// Earlier lines were accepted, so their tabs belong to a block of text.
		if i == len(lines)-1 && strings.Contains(indent, "\t") {
			return i, "a tab in its indentation; indent with spaces"
		}
		if key, _, _ := strings.Cut(code, ":"); strings.Contains(key, "：") {
			return i, "a full-width colon; type a plain one (:) and a space"
		}
		for word := range strings.FieldsFuncSeq(code, func(c rune) bool { return strings.ContainsRune(" [{,", c) }) {
			if cause := lookalike(word); cause != "" {
				return i, cause
			}
		}
	}
	return 0, ""
}
