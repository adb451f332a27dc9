package support

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/slipway/slipway/internal/output/mask"
)

const (
	hidden = mask.Hidden
	// Shorter values, such as 2 or true, are everywhere and tell nothing.
	shortestValue = 6
)

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?-----END [A-Z0-9 ]*PRIVATE KEY-----`)
	// This also catches a key whose first line was cut off, and the data in a kubeconfig.
	longBase64 = regexp.MustCompile(`[A-Za-z0-9+/]{60,}={0,2}`)
	// A key for Secrets is known by its shape, 32 bytes in base64, or by its field, even if no master answers.
	encryptionKey = regexp.MustCompile(`(?i)[a-z0-9+/]{43}=\B|\bsecret: +[a-z0-9+/]{22,}={0,2}`)
	// JSON web tokens, and bootstrap tokens.
	token    = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)
	urlLogin = regexp.MustCompile(`(://)[^\s/"]+(@)`)
	assigned = regexp.MustCompile(`(?i)((?:passw(?:or)?d|token|secret|api[_-]?key)(?:=|\\?": ?)\\?"?|password: |\bbearer |authorization: basic )[^\s"\\,&{\[]+`)
)

// Scrubber hides known secrets in text, and whatever looks like a credential. It is the second
// defence: what is sure to hold secrets is not collected.
type Scrubber struct{ known *mask.Masker }

// NewScrubber hides the values, in all the forms that a [mask.Masker] knows.
func NewScrubber(values []string) *Scrubber { return &Scrubber{mask.New(values, shortestValue)} }

// Scrub returns text without secrets.
func (s *Scrubber) Scrub(text string) string {
	text = pemBlock.ReplaceAllString(s.known.Text(text), hidden)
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
		line = encryptionKey.ReplaceAllString(line, hidden)
		line = urlLogin.ReplaceAllString(line, "${1}"+hidden+"${2}")
		clean.WriteString(assigned.ReplaceAllString(line, "${1}"+hidden))
	}
	return clean.String()
}
