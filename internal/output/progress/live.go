package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	cyan   = "\x1b[36m"
	faint  = "\x1b[2m"

	// maxBlockWidth keeps the times near their rows on a very wide terminal.
	maxBlockWidth = 120
	// minDetailWidth is the room for the step below which the byte counts give way.
	minDetailWidth = 8
)

// live is the view for terminals: a block of rows that is redrawn in place, with
// lasting lines scrolling above it. It hides no cursor and switches no mode, so
// the terminal is left sound however the process ends.
type live struct {
	size   func() (width, height int)
	colour bool
	rows   []*row
	byNode map[string]*row
	// drawn is the block that is on the screen; the cursor is on the line below it.
	drawn []string
}

func newLive(size func() (width, height int), colour bool) *live {
	return &live{size: size, colour: colour, byNode: map[string]*row{}}
}

func (l *live) apply(e processor.Event) []string {
	switch e.Kind {
	case processor.EventWarning:
		width, _ := l.size()
		return wrap(prefixed(origin(e)+l.paint(yellow, "warning:")+" ", e.Message), width)
	case processor.EventDebug:
		return prefixed(l.paint(faint, origin(e)), e.Message)
	default:
		l.rowOf(e).apply(e)
		return nil
	}
}

func (l *live) rowOf(e processor.Event) *row {
	if r, ok := l.byNode[e.Node]; ok {
		return r
	}
	r := &row{name: nodeName(e), status: pending}
	l.byNode[e.Node] = r
	if e.Node == "" {
		l.rows = slices.Insert(l.rows, 0, r)
	} else {
		l.rows = append(l.rows, r)
	}
	return r
}

func (l *live) frame(lines []string, now time.Time, last bool) string {
	width, height := l.size()
	block := l.block(width, height, now, last)
	if len(lines) == 0 && slices.Equal(block, l.drawn) {
		return ""
	}
	var b strings.Builder
	b.WriteString("\r")
	if up := screenLines(l.drawn, width); up > 0 {
		b.WriteString(ansi.CursorUp(up))
	}
	// Erasing line by line, not the block at once, avoids flicker.
	for _, line := range slices.Concat(lines, block) {
		b.WriteString(ansi.EraseLineRight + line)
		if ansi.StringWidth(line)%width != 0 {
			b.WriteString(ansi.EraseLineRight) // what a wrapped line did not cover
		}
		b.WriteString("\n")
	}
	b.WriteString(ansi.EraseScreenBelow)
	l.drawn = block
	return b.String()
}

func (l *live) erase() string {
	width, _ := l.size()
	up := screenLines(l.drawn, width)
	if l.drawn = nil; up == 0 {
		return ""
	}
	return "\r" + ansi.CursorUp(up) + ansi.EraseScreenBelow
}

// screenLines is how many lines a block takes up, given that a terminal which
// was narrowed since has wrapped it.
func screenLines(block []string, width int) int {
	n := 0
	for _, line := range block {
		n += max(1, (ansi.StringWidth(line)+width-1)/width)
	}
	return n
}

// block leaves the last column and the last line free: using them would wrap or
// scroll, and what has scrolled off cannot be redrawn.
func (l *live) block(width, height int, now time.Time, last bool) []string {
	width = min(width-1, maxBlockWidth)
	shown, rest := fit(l.rows, max(height-1, 1))

	var nameWidth, phaseWidth int
	for _, r := range l.rows {
		nameWidth = max(nameWidth, ansi.StringWidth(r.name))
		phaseWidth = max(phaseWidth, ansi.StringWidth(r.phase), len("JoinMasters"))
	}
	nameWidth = min(nameWidth, max(width/3, 1))

	var block []string
	for _, r := range shown {
		head := l.mark(r.status, now, last) + " " + pad(keepEnd(r.name, nameWidth), nameWidth) + "  " + pad(r.phase, phaseWidth) + "  "
		block = append(block, head+l.describe(r, width-ansi.StringWidth(head), now))
	}
	if len(rest) > 0 {
		block = append(block, l.paint(faint, countRows(rest)))
	}
	for i, line := range block {
		block[i] = ansi.Truncate(strings.TrimRight(line, " "), width, "")
	}
	return block
}

// describe fills room with the step on the left, and the counts and the time on the right.
func (l *live) describe(r *row, room int, now time.Time) string {
	tail := join("  ", r.counts(), r.elapsed(now))
	if room-len(tail) < minDetailWidth {
		tail = r.elapsed(now)
	}
	detail := cmp.Or(r.detail, r.newestLabel)
	if tail == "" {
		return ansi.Truncate(detail, max(room, 0), "…")
	}
	room = max(room-len(tail)-1, 0)
	return pad(ansi.Truncate(detail, room, "…"), room) + " " + l.paint(faint, tail)
}

func (l *live) mark(s status, now time.Time, last bool) string {
	switch {
	case s == failed:
		return l.paint(red, "✗")
	case s == done:
		return l.paint(green, "✓")
	case s == active && !last:
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		return l.paint(cyan, string(spinner[now.Nanosecond()/int(frameInterval)%len(spinner)]))
	default:
		return l.paint(faint, "·")
	}
}

func (l *live) paint(style, text string) string {
	if !l.colour {
		return text
	}
	return style + text + ansi.ResetStyle
}

// fit returns all rows if they fit in height lines. Otherwise it picks the most
// urgent, and leaves a line for counting the rest.
func fit(rows []*row, height int) (shown, rest []*row) {
	if len(rows) <= height {
		return rows, nil
	}
	sorted := slices.Clone(rows)
	slices.SortStableFunc(sorted, func(a, b *row) int { return cmp.Compare(a.status, b.status) })
	return sorted[:height-1], sorted[height-1:]
}

func countRows(rows []*row) string {
	var counts [statuses]int
	for _, r := range rows {
		counts[r.status]++
	}
	var parts []string
	for s, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status(s)))
		}
	}
	return fmt.Sprintf("  and %d more: %s", len(rows), strings.Join(parts, ", "))
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// keepEnd shortens a name from the front, because the nodes of a cluster differ at the end.
func keepEnd(name string, width int) string {
	if excess := ansi.StringWidth(name) - width; excess > 0 {
		return ansi.TruncateLeft(name, excess+1, "…")
	}
	return name
}
