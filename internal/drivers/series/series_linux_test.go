package series

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/infratest"
	"github.com/slipway/slipway/internal/drivers/logins"
)

// testRun is one run of a series, which has no patience unless a test gives it some.
type testRun struct {
	*Node
	charge atomic.Bool
}

func newRun(cluster string, inCharge bool) *testRun {
	r := &testRun{}
	r.charge.Store(inCharge)
	r.Node = NewRun(logins.Sharing{Series: cluster, InCharge: r.charge.Load}).On("here", false)
	r.lookPatience, r.takeOverPatience = 0, 0
	return r
}

func (r *testRun) shell(t *testing.T, line string) (string, error) {
	var out bytes.Buffer
	err := r.Command(t.Context(), infratest.Here{}.Run, infra.Command{Argv: []string{"sh", "-c", line}, Stdout: &out})
	return strings.TrimSpace(out.String()), err
}

// atWork is a command that repeats its input until that ends.
type atWork struct {
	input  io.WriteCloser
	output *bufio.Reader
	ended  chan error
}

func (r *testRun) begin(t *testing.T, independent bool, line string) atWork {
	t.Helper()
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	work := atWork{input, bufio.NewReader(output), make(chan error, 1)}
	t.Cleanup(func() { _ = input.Close() })
	go func() {
		work.ended <- r.Command(context.WithoutCancel(t.Context()), infratest.Here{}.Run,
			infra.Command{Argv: []string{"sh", "-c", line}, Stdin: stdin, Stdout: stdout, Independent: independent})
		_, _ = stdin.Close(), stdout.Close()
	}()
	if !work.alive() {
		t.Fatalf("%q has not begun: %v", line, <-work.ended)
	}
	return work
}

func (w atWork) alive() bool {
	_, _ = io.WriteString(w.input, "word\n") // a failure shows as no answer
	answer, _ := w.output.ReadString('\n')
	return answer == "word\n"
}

func TestOnlyTheRunInChargeEndsLeftovers(t *testing.T) {
	t.Parallel()
	cluster := rand.Text()
	earlier := newRun(cluster, true)
	plain := earlier.begin(t, false, "cat")
	stubborn := earlier.begin(t, false, "trap '' TERM; exec 3<&0; cat <&3 & wait")
	unrelated := newRun(rand.Text(), true).begin(t, false, "cat")

	later := newRun(cluster, false)
	_, err := later.shell(t, "true")
	check(t, err)
	if !plain.alive() || !stubborn.alive() {
		t.Fatal("a run that may yet be refused has ended a command")
	}

	later.charge.Store(true)
	own := later.begin(t, false, "cat")
	if plain.alive() || stubborn.alive() {
		t.Error("a leftover works beside the run in charge")
	}
	if !own.alive() || !unrelated.alive() {
		t.Error("a command that is no leftover was ended")
	}
}

func TestAnIndependentLeftoverIsAwaitedAndNeverEnded(t *testing.T) {
	t.Parallel()
	cluster, done := rand.Text(), filepath.Join(t.TempDir(), "done")
	hook := newRun(cluster, true).begin(t, true, "cat; sleep 0.5; echo finished >"+done)

	later := newRun(cluster, true)
	got, err := later.shell(t, "echo ran")
	if _, passesForOwn := errors.AsType[*infra.CommandError](err); err == nil || passesForOwn || got != "" || !strings.Contains(err.Error(), "still running under process") {
		t.Errorf("out of patience: got %q, %v", got, err)
	}
	if !hook.alive() {
		t.Fatal("the hook was ended")
	}

	later.takeOverPatience = takeOverPatience
	check(t, hook.input.Close())
	if got, err := later.shell(t, "cat "+done); got != "finished" {
		t.Errorf("the next command came before the hook's end: %q, %v", got, err)
	}
}

func TestALookComesAfterALeftoverThatFinishes(t *testing.T) {
	t.Parallel()
	cluster, done := rand.Text(), filepath.Join(t.TempDir(), "done")
	leftover := newRun(cluster, true).begin(t, false, "cat; sleep 0.5; echo finished >"+done)
	later := newRun(cluster, false)
	later.lookPatience = takeOverPatience
	check(t, leftover.input.Close())
	if got, err := later.shell(t, "cat "+done); got != "finished" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAKilledRunsCommandDoesNotStartLate(t *testing.T) {
	t.Parallel()
	written := filepath.Join(t.TempDir(), "written")
	// The node gets to the command only when nobody is left to read its output.
	late := func(ctx context.Context, cmd infra.Command) error {
		stdin, input := io.Pipe()
		go func() { _, _ = io.Copy(input, cmd.Stdin) }()
		return infratest.Here{}.Run(ctx, infra.Command{Argv: cmd.Argv, Stdin: stdin, Stdout: closeOnWrite{input}})
	}
	killed := newRun(rand.Text(), true)
	killed.JustBooted()
	err := killed.Command(t.Context(), late, infra.Command{Argv: []string{"touch", written}, Stdin: strings.NewReader("input\n")})
	if _, missing := os.Stat(written); err == nil || missing == nil {
		t.Errorf("the command ran: %v", err)
	}
}

type closeOnWrite struct{ io.Closer }

func (c closeOnWrite) Write(data []byte) (int, error) { return len(data), c.Close() }

func TestAKilledRunsSlowTakeOverSparesTheNextRun(t *testing.T) {
	t.Parallel()
	cluster := rand.Text()
	killed := newRun(cluster, true)
	stdin, resume := io.Pipe()
	output, stdout := io.Pipe()
	slow := infra.Script("slow", "echo; read -r _; sleep 0.1\n"+takeOverScript, killed.name, killed.id, "0")
	slow.Stdin, slow.Stdout = stdin, stdout
	ended := make(chan error, 1)
	go func() { ended <- killed.runTagged(t.Context(), infratest.Here{}.Run, slow) }()
	_, err := output.Read(make([]byte, 1))
	check(t, err)

	next := newRun(cluster, true)
	next.JustBooted()
	// The kernel tells start times in hundredths of a second.
	_, err = next.shell(t, "sleep 0.05")
	check(t, err)
	work := next.begin(t, false, "cat")
	check(t, resume.Close())
	check(t, <-ended)
	if !work.alive() {
		t.Error("the next run's command was ended")
	}
}

func TestASeriesShowsInNoResultAndCostsALookNothing(t *testing.T) {
	t.Parallel()
	for inCharge, want := range map[bool]int{false: 2, true: 3} {
		run, calls := newRun(rand.Text(), inCharge), 0
		counted := func(ctx context.Context, cmd infra.Command) error {
			calls++
			return infratest.Here{}.Run(ctx, cmd)
		}
		for range 2 {
			var out bytes.Buffer
			cmd := infra.Script("own", `cat; echo "$1" >&2; exit 7`, "a b")
			cmd.Stdin, cmd.Stdout = strings.NewReader("\ninput"), &out
			err := run.Command(t.Context(), counted, cmd)
			if err == nil || err.Error() != "`own 'a b'` exited with 7:\na b" || out.String() != "\ninput" {
				t.Errorf("in charge %t: got %q, %v", inCharge, &out, err)
			}
		}
		if calls != want {
			t.Errorf("in charge %t: two commands took %d calls, want %d", inCharge, calls, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
