package clusterfile

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// decodeText turns a file, however an editor saved it, into plain text. Nothing else reads its bytes.
func decodeText(data []byte, r *report) (string, bool) {
	if len(data) > maxFileBytes {
		r.addAt(0, "", "the file is larger than the limit of %d MiB", maxFileBytes>>20)
		return "", false
	}
	decoded, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	// The decoder puts a replacement for what it cannot read.
	if replacement := []byte("\uFFFD"); err != nil || bytes.Contains(decoded, replacement) && !bytes.Contains(data, replacement) {
		r.addAt(0, "", "the UTF-16 text holds half a character; save the file as UTF-8")
		return "", false
	}
	return plainText(string(decoded), r)
}

// plainText returns valid UTF-8 with plain newlines.
func plainText(text string, r *report) (string, bool) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	// Files joined end to end have a mark at the start of each part.
	text = strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n")
	// Otherwise a block of text at the end would depend on whether the editor ends the last line.
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}

	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			r.addAt(i+1, "", "this is not UTF-8 text; save the file as UTF-8")
			return "", false
		}
	}
	return text, true
}

// lookalike names a character in unquoted text that looks like YAML punctuation
// or a space but is none. Web pages and word processors put them in, and YAML
// would take them for part of a name or value.
func lookalike(text string) string {
	for i, c := range text {
		switch {
		case c == '\u00A0' || c == '\u202F':
			return "a non-breaking space; type an ordinary space"
		case c > unicode.MaxASCII && unicode.IsSpace(c):
			return "a typographic space; type an ordinary space"
		case strings.ContainsRune("\u00AD\u200B\u200E\u200F\u2060\uFEFF", c):
			return "an invisible character; type the line again"
		case i == 0 && strings.ContainsRune("“”„‘’‚«»", c):
			return `a smart quote; type a straight one (" or ')`
		case i == 0 && strings.ContainsRune("–—−•", c):
			return "a typographic dash or bullet; type a hyphen (-)"
		}
	}
	return ""
}
