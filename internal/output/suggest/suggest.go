// Package suggest finds the name that a misspelt word was meant to be.
package suggest

import (
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name closest to word, or false when none is close
// enough to be a likely intention. Case, dashes and underscores do not count.
// Of equally close names the first wins.
func Nearest(word string, known []string) (string, bool) {
	word = fold(word)
	best, bestDistance := "", -1
	for _, name := range known {
		if d, ok := distance(word, fold(name)); ok && (bestDistance < 0 || d < bestDistance) {
			best, bestDistance = name, d
		}
	}
	return best, bestDistance >= 0
}

func fold(s string) string {
	return strings.Map(func(c rune) rune {
		if c == '-' || c == '_' || c == ' ' {
			return -1
		}
		return unicode.ToLower(c)
	}, s)
}

// distance counts the edits between two words and says whether they are few
// enough for a slip. An abbreviation counts as a slip, however short.
func distance(a, b string) (int, bool) {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) >= 3 && strings.HasPrefix(b, a) {
		return len(b) - len(a), true
	}
	allowed := max(1, len(b)/3)
	if a == "" || len(b)-len(a) > allowed {
		return 0, false
	}
	if swapped(a, b) {
		return 1, true
	}
	d := levenshtein.ComputeDistance(a, b)
	return d, d <= allowed
}

// swapped reports whether the words differ by two neighbouring letters that
// changed places, which is one slip of the hand but two edits.
func swapped(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
