// Package text reads text files however an editor saved them.
package text

import (
	"errors"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte-order mark, converts from UTF-16 if the mark says so, and ends lines with LF.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || strings.ContainsRune(string(decoded), 0) {
		return "", errors.New("it is not text in a known encoding: save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), nil
}

// Entries yields the entries of a list of one a line, with their line numbers. A # that starts a
// line or follows a space starts a comment.
func Entries(list string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(list, "\n") {
			entry, _, _ := strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " #")
			if entry = strings.TrimSpace(entry); entry != "" && !yield(i+1, entry) {
				return
			}
		}
	}
}
