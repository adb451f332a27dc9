package progress

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

// Println writes an error, a warning or a notice. On a terminal it breaks long lines between words.
func Println(w io.Writer, message string) {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		width, _ := terminalSize(file)
		message = strings.Join(wrap(strings.Split(message, "\n"), width), "\n")
	}
	fmt.Fprintln(w, message)
}

var quotedCommand = regexp.MustCompile("`[^`]*`")

// wrap breaks lines only at spaces, so that flags and node names keep their hyphens. What users
// copy stays whole: an indented line, and a quoted command that fits on one line.
func wrap(lines []string, width int) []string {
	const glue = "\x00"
	var wrapped []string
	for _, line := range lines {
		if !strings.HasPrefix(line, " ") {
			line = quotedCommand.ReplaceAllStringFunc(line, func(command string) string {
				if len(command) >= width {
					return command
				}
				return strings.ReplaceAll(command, " ", glue)
			})
			line = strings.ReplaceAll(wordwrap.WrapString(line, uint(width)), glue, " ")
		}
		wrapped = append(wrapped, strings.Split(line, "\n")...)
	}
	return wrapped
}
