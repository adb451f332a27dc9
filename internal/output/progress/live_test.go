package progress

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/pkg/processor"
)

func liveView(width, height int, colour bool, events ...processor.Event) *live {
	l := newLive(func() (int, int) { return width, height }, colour)
	for _, e := range events {
		l.apply(e)
	}
	return l
}

func TestBlock(t *testing.T) {
	l := liveView(70, 24, false,
		event(0, processor.EventNode, "m0", "", "master"),
		event(0, processor.EventNode, "w0", "", "node"),
		event(0, processor.EventNode, "w1", "", "node"),
		event(0, processor.EventNode, "w2", "", "node"),
		event(0, processor.EventStarted, "", "Check", ""),
		event(2, processor.EventDone, "", "Check", ""),
		event(2, processor.EventStarted, "m0", "Bootstrap", ""),
		event(3, processor.EventStep, "m0", "Bootstrap", "copying"),
		transfer(3, "m0", "a", 1, 300), transfer(3, "m0", "b", 50, 200), transfer(4, "m0", "a", 100, 300),
		event(4, processor.EventWaiting, "w0", "JoinNodes", "Init"),
		event(2, processor.EventStarted, "w1", "Bootstrap", ""),
		event(5, processor.EventFailed, "w1", "Bootstrap", "disk full\nmore"),
		event(6, processor.EventSkipped, "w1", "JoinNodes", ""),
	)
	want := []string{
		"✓ slipway  Check        done                                     2.0s",
		"⠋ m0       Bootstrap    copying                   150 B / 500 B  8.0s",
		"· w0       JoinNodes    waiting for Init                         6.0s",
		"✗ w1       Bootstrap    disk full                                3.0s",
		"· w2                    node",
	}
	if diff := cmp.Diff(want, l.block(70, 24, at(10), false)); diff != "" {
		t.Error(diff)
	}
}

func TestARowStaysActiveUntilAllItsPhasesEnd(t *testing.T) {
	l := liveView(80, 24, false,
		event(0, processor.EventStarted, "", "Check", ""),
		event(0, processor.EventStarted, "", "Preflight", ""),
		event(1, processor.EventDone, "", "Preflight", ""),
	)
	if r := l.rows[0]; r.status != active || r.phase != "Check" {
		t.Errorf("row is %s in %s, want active in Check", r.status, r.phase)
	}
}

func TestARowSaysNothingToDoOnlyIfNoPhaseHadWork(t *testing.T) {
	l := liveView(80, 24, false,
		event(0, processor.EventDone, "m0", "UpgradeMasters", ""),
		event(1, processor.EventSkipped, "m0", "Verify", ""),
		event(1, processor.EventSkipped, "w0", "Verify", ""),
	)
	if got := l.rows[0].detail + ", " + l.rows[1].detail; got != "done, nothing to do" {
		t.Errorf("got %q", got)
	}
}

func TestUrgentRowsComeFirstWhenNotAllFit(t *testing.T) {
	l := liveView(80, 5, false)
	for i := range 30 {
		l.apply(event(0, processor.EventDone, fmt.Sprint("w", i), "Bootstrap", ""))
	}
	l.apply(event(1, processor.EventWaiting, "w5", "JoinNodes", "Init"))
	l.apply(event(1, processor.EventWaiting, "w6", "JoinNodes", "Init"))
	l.apply(event(1, processor.EventStarted, "w20", "JoinNodes", ""))
	l.apply(event(1, processor.EventFailed, "w29", "JoinNodes", "no"))
	block := l.block(80, 5, at(2), false)
	for i, want := range []string{"✗ w29 ", "⠋ w20 ", "· w5 ", "  and 27 more: 1 waiting, 26 done"} {
		if !strings.HasPrefix(block[i], want) {
			t.Errorf("line %d is %q, want it to start with %q", i, block[i], want)
		}
	}
}

func TestTheBlockFitsAnyTerminal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []processor.EventKind{
		processor.EventNode, processor.EventWaiting, processor.EventStarted, processor.EventStep,
		processor.EventBytes, processor.EventDone, processor.EventSkipped, processor.EventFailed,
	}
	pieces := []string{"a", "node-", "集群", "🚢", "e\u0301", "\x1b[2J", "\n", "\r", "\t", "\xff", strings.Repeat("long", 30)}
	text := func() (s string) {
		for range random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 300 {
		width, height, colour := 1+random.IntN(150), 2+random.IntN(30), random.IntN(2) == 0
		l := liveView(width, height, colour)
		for range random.IntN(50) {
			e := event(0, kinds[random.IntN(len(kinds))], text(), text(), text())
			e.Done, e.Total = random.Int64N(1<<40)-9, random.Int64N(1<<40)-9
			l.apply(e)
		}
		block := l.block(width, height, at(9), false)
		if len(block) >= height {
			t.Fatalf("%d lines on a terminal of %d", len(block), height)
		}
		for _, line := range block {
			if ansi.StringWidth(line) >= width || strings.ContainsAny(line, "\n\r\t") ||
				strings.Contains(line, "\x1b[2J") || !colour && strings.Contains(line, "\x1b") {
				t.Fatalf("width %d, colour %t: %q", width, colour, line)
			}
		}
	}
}

func TestFramesRedrawInPlace(t *testing.T) {
	width := 80
	l := newLive(func() (int, int) { return width, 24 }, false)
	if got := l.frame(nil, at(0), false); got != "" {
		t.Errorf("with nothing to show: %q", got)
	}
	l.apply(event(0, processor.EventDone, "m0", "Init", ""))
	l.apply(event(0, processor.EventDone, "w0", "JoinNodes", ""))
	l.frame(nil, at(1), false)
	if got := l.frame(nil, at(2), false); got != "" {
		t.Errorf("with nothing new: %q", got)
	}

	got := l.frame(l.apply(event(2, processor.EventWarning, "w0", "", "swap is on")), at(2), false)
	if !strings.HasPrefix(got, "\r\x1b[2A\x1b[Kw0: warning: swap is on") || strings.Count(got, "\n") != 3 {
		t.Errorf("a warning does not scroll above the block: %q", got)
	}
	width = 50
	if got := l.frame(nil, at(3), true); !strings.HasPrefix(got, "\r\x1b[4A") || !strings.HasSuffix(got, "\n\x1b[J") {
		t.Errorf("a wrapped block is not replaced: %q", got)
	}
}

func TestLongLinesBreakBetweenWords(t *testing.T) {
	l := liveView(30, 24, false)
	got := l.apply(event(0, processor.EventWarning, "w0", "", "pass --delete-volumes, or run `slipway status -o json` on demo-master-1"))
	want := []string{"w0: warning: pass", "--delete-volumes, or run", "`slipway status -o json` on", "demo-master-1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	toCopy := []string{"  ssh-keygen -R 192.0.2.1 -f /home/ops/.ssh/known_hosts"}
	if diff := cmp.Diff(toCopy, wrap(toCopy, 30)); diff != "" {
		t.Error(diff)
	}
}
