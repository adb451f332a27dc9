package progress

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/pkg/processor"
)

func at(seconds int) time.Time { return time.Date(2030, 1, 2, 3, 4, seconds, 0, time.UTC) }

func event(seconds int, kind processor.EventKind, node, phase, message string) processor.Event {
	return processor.Event{Time: at(seconds), Kind: kind, Node: node, Phase: phase, Message: message}
}

func transfer(seconds int, node, label string, done, total int64) processor.Event {
	e := event(seconds, processor.EventBytes, node, "Bootstrap", label)
	e.Done, e.Total = done, total
	return e
}

func plainLines(opts Options, events ...processor.Event) []string {
	var out bytes.Buffer
	d := New(&out, opts)
	for _, e := range events {
		d.Handle(e)
	}
	d.Close()
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

func TestPlainLines(t *testing.T) {
	debug := event(0, processor.EventDebug, "m0", "Init", "$ kubeadm init\r\n\nok\n")
	tests := []struct {
		name   string
		opts   Options
		events []processor.Event
		want   []string
	}{
		{"a run", Options{}, []processor.Event{
			event(0, processor.EventNode, "m0", "", "master"),
			event(0, processor.EventSkipped, "", "Check", ""),
			event(0, processor.EventWaiting, "w0", "JoinNodes", "Init"),
			event(1, processor.EventStarted, "m0", "Init", ""),
			event(2, processor.EventStep, "m0", "Init", "kubeadm init"),
			debug,
			event(3, "a later kind", "m0", "Init", "unknown"),
			event(3, processor.EventWarning, "", "", "one\ntwo"),
			event(63, processor.EventDone, "m0", "Init", ""),
			event(64, processor.EventFailed, "w0", "JoinNodes", strings.Repeat("x", 500)+"\nstderr"),
		}, []string{
			"m0: roles: master",
			"slipway: Check: nothing to do",
			"w0: JoinNodes: waiting for Init",
			"m0: Init: started",
			"m0: Init: kubeadm init",
			"slipway: warning: one",
			"slipway: warning: two",
			"m0: Init: done in 1m02s",
			"w0: JoinNodes: failed: " + strings.Repeat("x", maxSummary-3) + "...",
		}},
		{"debug", Options{Debug: true}, []processor.Event{debug}, []string{"m0: Init: debug: $ kubeadm init", "m0: Init: debug: ok"}},
		{"byte counts are thinned out", Options{}, []processor.Event{
			transfer(0, "w0", "images", 0, 900), transfer(1, "w0", "images", 100, 900), transfer(5, "w0", "images", 500, 900),
			transfer(6, "w0", "images", 600, 900), transfer(7, "w0", "images", 900, 900), transfer(20, "w0", "images", 900, 900),
		}, []string{"w0: Bootstrap: images: 500 B / 900 B", "w0: Bootstrap: images: 900 B / 900 B"}},
		{"control characters", Options{}, []processor.Event{
			event(0, processor.EventStep, "a\nb", "\x1b[2J", "é\x07\u009b\u202e\xff\t%s"),
		}, []string{`a\nb: \x1b[2J: é\a\u009b\u202e` + "\ufffd %s"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, plainLines(tt.opts, tt.events...)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAStalledReaderHoldsUpNothingAndLosesNoWarning(t *testing.T) {
	r, w := io.Pipe()
	d := New(w, Options{Debug: true})
	var senders sync.WaitGroup
	for i := range 3 {
		senders.Go(func() {
			for range maxBacklog {
				d.Handle(event(0, processor.EventDebug, fmt.Sprint("w", i), "", "output"))
			}
		})
	}
	senders.Wait()
	d.Handle(event(0, processor.EventWarning, "w0", "", "disk is slow"))
	go func() {
		d.Close()
		d.Close()
		d.Handle(event(0, processor.EventWarning, "w0", "", "too late"))
		_ = w.Close()
	}()
	out, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"w0: warning: disk is slow\n": true, "lines left out": true, "too late": false} {
		if bytes.Contains(out, []byte(text)) != want {
			t.Errorf("output has %q: %t", text, !want)
		}
	}
}

func TestPauseGivesTheTerminalToAQuestion(t *testing.T) {
	var out bytes.Buffer
	d := start(&out, liveView(80, 24, false, event(0, processor.EventStarted, "m0", "Init", "")), Options{})
	d.writeFrame()
	d.Pause(func() {
		d.Handle(event(1, processor.EventWarning, "m0", "", "meanwhile"))
		d.writeFrame()
		out.WriteString("Password:\n")
	})
	d.Close()
	before, after, _ := strings.Cut(out.String(), "Password:\n")
	if !strings.HasSuffix(before, "\r\x1b[A\x1b[J") || strings.Contains(before, "meanwhile") {
		t.Errorf("the block was not cleared for the question: %q", before)
	}
	if !strings.HasPrefix(after, "\r\x1b[Km0: warning: meanwhile") || !strings.Contains(after, "Init") {
		t.Errorf("the display did not resume below the question: %q", after)
	}
}

func TestCloseDoesNotWaitForAnAnswer(t *testing.T) {
	var out bytes.Buffer
	d := New(&out, Options{})
	d.Pause(func() {
		d.Handle(event(0, processor.EventWarning, "m0", "", "interrupted"))
		d.Close()
	})
	if got := out.String(); got != "m0: warning: interrupted\n" {
		t.Errorf("got %q", got)
	}
}
