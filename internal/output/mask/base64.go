package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

// shortestEncoded is the fewest bytes that are looked for within base64, and the fewest characters
// that they fix there. Fewer would be found in any text.
const shortestEncoded = 4

// encodings are the characters of base64 that the secrets fix, whatever comes before and after them.
type encodings struct {
	sorted  []string
	byStart map[string][]string
}

func encodingsOf(values []string) encodings {
	e := encodings{byStart: map[string][]string{}}
	for _, value := range values {
		if len(value) < shortestEncoded {
			continue
		}
		// Base64 takes three bytes at a time, so a value has three encodings. A character holds six
		// bits, and those at the two ends may have some of a neighbour's.
		for before := range 3 {
			text := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
			e.sorted = append(e.sorted, text[(before*8+5)/6:(before+len(value))*8/6])
		}
	}
	slices.Sort(e.sorted)
	e.sorted = slices.Compact(e.sorted)
	for _, form := range e.sorted {
		e.byStart[form[:shortestEncoded]] = append(e.byStart[form[:shortestEncoded]], form)
	}
	return e
}

// mark marks each word that holds a part of a secret.
func (e encodings) mark(j joined) {
	for at := 0; at+shortestEncoded <= len(j.text); at++ {
		for _, form := range e.byStart[j.text[at:at+shortestEncoded]] {
			if strings.HasPrefix(j.text[at:], form) {
				for _, p := range j.pieces[j.pieceAt(at) : j.pieceAt(at+len(form)-1)+1] {
					p.word.secret = true
				}
			}
		}
	}
}

// unfinished returns the length of the longest end of text that more text could make a secret.
func (e encodings) unfinished(text string) int {
	for ; text != ""; text = text[1:] {
		next, whole := slices.BinarySearch(e.sorted, text)
		if whole {
			next++
		}
		if next < len(e.sorted) && strings.HasPrefix(e.sorted[next], text) {
			break
		}
	}
	return len(text)
}
