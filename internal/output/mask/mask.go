// Package mask hides known secrets in text: as they are, quoted, and anywhere within base64.
package mask

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
)

// Hidden is shown in the place of a secret.
const Hidden = "***"

// Masker hides a fixed set of secrets. It is safe for concurrent use.
type Masker struct {
	plain   *strings.Replacer
	encoded encodings
}

// New hides the secrets and each of their lines, but for those of fewer than shortest bytes.
func New(secrets []string, shortest int) *Masker {
	var plain, values []string
	for _, secret := range secrets {
		if len(secret) >= max(shortest, 1) {
			values = append(values, secret)
			if len(secret) < shortestEncoded {
				plain = append(plain, base64.StdEncoding.EncodeToString([]byte(secret)))
			}
		}
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= max(shortest, 1) {
				quoted := strconv.Quote(line)
				plain, values = append(plain, line, quoted[1:len(quoted)-1]), append(values, line)
			}
		}
	}
	// The longest goes first, or one secret that starts another would leave the rest showing.
	slices.SortFunc(plain, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range plain {
		pairs = append(pairs, form, Hidden)
	}
	return &Masker{strings.NewReplacer(pairs...), encodingsOf(values)}
}

// Text returns text without the secrets.
func (m *Masker) Text(text string) string {
	var lines []*line
	for each := range strings.Lines(text) {
		lines = append(lines, split(each))
	}
	for _, joined := range unwrap(lines) {
		m.encoded.mark(joined)
	}
	var masked strings.Builder
	for _, each := range lines {
		masked.WriteString(m.show(each))
	}
	return masked.String()
}

func (m *Masker) show(l *line) string {
	var text strings.Builder
	at := 0
	for _, w := range l.words {
		if w.secret {
			text.WriteString(m.plain.Replace(l.text[at:w.from]) + Hidden)
			at = len(l.text) - len(strings.TrimLeft(l.text[w.to:], "="))
		}
	}
	return text.String() + m.plain.Replace(l.text[at:])
}
