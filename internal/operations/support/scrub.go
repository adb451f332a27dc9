package support

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	hidden = "***"
	// Shorter values, such as 2 or true, are everywhere and tell nothing.
	shortestValue = 6
)

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?-----END [A-Z0-9 ]*PRIVATE KEY-----`)
	// This also catches a key whose first line was cut off, and the data in a kubeconfig.
	longBase64 = regexp.MustCompile(`[A-Za-z0-9+/]{60,}={0,2}`)
	// JSON web tokens, and bootstrap tokens.
	token    = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)
	urlLogin = regexp.MustCompile(`(://)[^\s/"]+(@)`)
	assigned = regexp.MustCompile(`(?i)((?:passw(?:or)?d|token|secret|api[_-]?key)(?:=|\\?": ?)\\?"?|password: |\bbearer |authorization: basic )[^\s"\\,&{\[]+`)
)

// Scrubber hides known secrets in text, and whatever looks like a credential. It is the second
// defence: what is sure to hold secrets is not collected.
type Scrubber struct{ known *strings.Replacer }

// NewScrubber hides each line of the values, also where it is quoted, and each value in base64.
func NewScrubber(values []string) *Scrubber {
	var forms []string
	for _, value := range values {
		if len(value) >= shortestValue {
			forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(value)))
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestValue {
				quoted := strconv.Quote(line)
				forms = append(forms, line, quoted[1:len(quoted)-1])
			}
		}
	}
	// The longest goes first, or one that starts another would leave the rest showing.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, hidden)
	}
	return &Scrubber{strings.NewReplacer(pairs...)}
}

// Scrub returns text without secrets.
func (s *Scrubber) Scrub(text string) string {
	text = pemBlock.ReplaceAllString(s.known.Replace(text), hidden)
	var clean strings.Builder
	for line := range strings.Lines(text) {
		line = token.ReplaceAllString(line, hidden)
		line = longBase64.ReplaceAllStringFunc(line, func(run string) string {
			// Digests and container IDs have no capitals.
			if strings.ContainsFunc(run, unicode.IsUpper) {
				return hidden
			}
			return run
		})
		line = urlLogin.ReplaceAllString(line, "${1}"+hidden+"${2}")
		clean.WriteString(assigned.ReplaceAllString(line, "${1}"+hidden))
	}
	return clean.String()
}
