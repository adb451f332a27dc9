package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	// operator stands in for the node in events that have none.
	operator = "slipway"
	// maxSummary is the most columns of a message that a one-line summary shows.
	maxSummary = 160
)

// printable makes text safe to show on one line. Messages carry the output of
// other machines, which must not be able to steer the user's terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// splitLines returns the printable lines of text that are not blank.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, printable(line))
		}
	}
	return lines
}

// summary returns the first line of text, cut short.
func summary(text string) string {
	lines := splitLines(text)
	if len(lines) == 0 {
		return ""
	}
	return ansi.Truncate(strings.TrimSpace(lines[0]), maxSummary, "...")
}

// prefixed returns each line of text behind prefix.
func prefixed(prefix, text string) []string {
	lines := splitLines(text)
	for i, line := range lines {
		lines[i] = prefix + line
	}
	return lines
}

// join puts sep between the parts that are not empty.
func join(sep string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), sep)
}

func nodeName(e processor.Event) string { return printable(cmp.Or(e.Node, operator)) }

// origin is how a line about e begins: its node, then its phase if it has one.
func origin(e processor.Event) string { return join(": ", nodeName(e), printable(e.Phase)) + ": " }

func waitingFor(message string) string { return join(" for ", "waiting", summary(message)) }

func formatBytes(done, total int64) string {
	count := humanize.IBytes(uint64(max(done, 0)))
	if total <= 0 {
		return count
	}
	return count + " / " + humanize.IBytes(uint64(total))
}

func formatDuration(d time.Duration) string {
	d = max(d, 0).Truncate(100 * time.Millisecond)
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
}
