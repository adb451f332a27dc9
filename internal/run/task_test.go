package run

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/infradriver"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type recorder struct {
	Reporter
	log []string
}

func (r *recorder) Step(string)     {}
func (r *recorder) Log(text string) { r.log = append(r.log, text) }

// talkingNode prints its pieces one write at a time.
type talkingNode []string

func (n talkingNode) Run(_ context.Context, cmd infradriver.Command) error {
	for _, piece := range n {
		if _, err := io.WriteString(cmd.Stdout, piece); err != nil {
			return err
		}
	}
	return nil
}

func (talkingNode) WriteFiles(context.Context, ...infradriver.File) error { return nil }

func TestOutputIsLoggedInWholeLines(t *testing.T) {
	var heard recorder
	node := NewTask(nil, nil, &heard, false).Logged(talkingNode{"on", "e\ntw", "o"}, "n: ")
	check(t, node.Run(t.Context(), infradriver.Script("count", "the program", "a b")))
	if want := []string{"n: $ count 'a b'", "n: one", "n: two"}; len(heard.log) != 4 || !slices.Equal(heard.log[:3], want) {
		t.Errorf("got %q", heard.log)
	}
}

func TestFilesInputAndTakenOutputAreNotLogged(t *testing.T) {
	var heard recorder
	node := NewTask(nil, nil, &heard, true).Logged(talkingNode{"secret\n"}, "")
	check(t, node.Run(t.Context(), infradriver.Command{Argv: []string{"cat"}, Stdin: strings.NewReader("secret"), Stdout: io.Discard}))
	check(t, node.WriteFiles(t.Context(), infradriver.NewFile("/ca.key", 0o600, []byte("secret"))))
	if log := strings.Join(heard.log, "\n"); strings.Contains(log, "secret") || !strings.Contains(log, "write /ca.key (0600, 6 bytes)") {
		t.Errorf("got:\n%s", log)
	}
}

func TestOnlyAStepIsAChange(t *testing.T) {
	var state Cluster
	task := NewTask(&state, nil, &recorder{}, false)
	if task.Await("a download"); state.Changed.Load() {
		t.Error("a wait is a change")
	}
	if task.Step("a write"); !state.Changed.Load() {
		t.Error("a step is no change")
	}
}
