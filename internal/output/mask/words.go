package mask

import (
	"cmp"
	"slices"
	"strings"
)

// line is a line of text, and the words in it.
type line struct {
	text  string
	words []word
}

// word is a run of the characters of base64, in either alphabet.
type word struct {
	from, to int
	secret   bool
}

func inAlphabet(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("+/-_", c) >= 0
}

func split(text string) *line {
	l := &line{text: text}
	for at := 0; at < len(text); at++ {
		switch last := len(l.words) - 1; {
		case strings.HasPrefix(text[at:], `\n`) || strings.HasPrefix(text[at:], `\r`): // a line break within quotes
			at++
		case !inAlphabet(text[at]):
		case last >= 0 && l.words[last].to == at:
			l.words[last].to++
		default:
			l.words = append(l.words, word{from: at, to: at + 1})
		}
	}
	return l
}

// joined is words with nothing between them, in the standard alphabet.
type joined struct {
	text   string
	pieces []piece
}

// piece is a word, the index of its line, and where it ends in the joined text.
type piece struct {
	word      *word
	line, end int
}

func (j joined) pieceAt(offset int) int {
	i, _ := slices.BinarySearchFunc(j.pieces, offset+1, func(p piece, end int) int { return cmp.Compare(p.end, end) })
	return i
}

// unwrap undoes the wrapping of base64 in two ways: it joins all words, and it joins the last of each
// line, since a log puts its own words before each.
func unwrap(lines []*line) [2]joined {
	standard := strings.NewReplacer("-", "+", "_", "/")
	join := func(onlyLast bool) (j joined) {
		var text strings.Builder
		for i, l := range lines {
			for k := range l.words {
				if w := &l.words[k]; !onlyLast || k == len(l.words)-1 {
					text.WriteString(l.text[w.from:w.to])
					j.pieces = append(j.pieces, piece{w, i, text.Len()})
				}
			}
		}
		j.text = standard.Replace(text.String())
		return j
	}
	return [2]joined{join(false), join(true)}
}
