package ssh

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
)

var (
	//go:embed scripts/become.sh
	becomeScript string
	//go:embed scripts/run.sh
	runScript string
	//go:embed scripts/terminal.sh
	terminalScript string
	//go:embed scripts/pipes.sh
	pipesScript string
	//go:embed scripts/stop.sh
	stopScript string
	//go:embed scripts/receive.sh
	receiveScript string
)

// script returns the arguments that run a program with name as its $0. The comments are left out,
// because sudo logs each command.
func script(program, name string, args ...string) []string {
	var code strings.Builder
	for line := range strings.Lines(program) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			code.WriteString(line)
		}
	}
	return append([]string{"/bin/sh", "-c", code.String(), name}, args...)
}

// encodeWords quotes argv for a POSIX shell, as one line for printf's %b. The line has none of the
// characters that sh, fish and csh treat differently between single quotes.
func encodeWords(argv []string) string {
	var line strings.Builder
	for _, b := range []byte(shellescape.QuoteCommand(argv)) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&line, `\0%03o`, b)
		} else {
			line.WriteByte(b)
		}
	}
	return line.String()
}

// loginLine returns what makes any login shell replace itself with argv.
func loginLine(argv []string) string {
	return `exec /bin/sh -c 'eval "exec $(printf %b "$0")"' '` + encodeWords(argv) + `'`
}

// markedReader is a stream in which markers, TAG:WORD;, come before a command's output, among
// whatever the login shell and sudo print.
type markedReader struct {
	*bufio.Reader
	tag string
}

func newMarkedReader(r io.Reader, tag string) markedReader {
	return markedReader{bufio.NewReader(r), tag}
}

// next returns the word of the next marker, and the end of the text before it or before the error.
func (r markedReader) next() (word, before string, err error) {
	const keep = 4096
	var text []byte
	for {
		chunk, err := r.ReadSlice(';')
		text = append(text[max(len(text)-keep, 0):], chunk...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return "", string(text), err
		}
		if at := bytes.LastIndex(text, []byte(r.tag+":")); at >= 0 {
			return string(text[at+len(r.tag)+1 : len(text)-1]), string(text[:at]), nil
		}
	}
}

// oneLine makes a host's text fit for a message.
func oneLine(text string) string {
	const longest = 400
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > longest {
		text = "..." + text[len(text)-longest:]
	}
	return strings.ToValidUTF8(text, "")
}
