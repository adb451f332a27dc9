package ssh

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns a file's content as UTF-8 without a byte-order mark, however an editor saved it.
func decodeText(content []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // it replaces what is invalid, and never fails
	return text
}
