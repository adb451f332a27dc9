package logged

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/infradriver"
)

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
	var log []string
	node := Node(talkingNode{"on", "e\ntw", "o"}, func(text string) { log = append(log, text) })
	err := node.Run(t.Context(), infradriver.Script("count", "the program", "a b"))
	if want := []string{"$ count 'a b'", "one", "two"}; err != nil || len(log) != 4 || !slices.Equal(log[:3], want) {
		t.Errorf("got %q, %v", log, err)
	}
}

func TestFilesInputAndTakenOutputAreNotLogged(t *testing.T) {
	var log string
	node := Node(talkingNode{"secret\n"}, func(text string) { log += text })
	err := errors.Join(
		node.Run(t.Context(), infradriver.Command{Argv: []string{"cat"}, Stdin: strings.NewReader("secret"), Stdout: io.Discard}),
		node.WriteFiles(t.Context(), infradriver.NewFile("/ca.key", 0o600, []byte("secret"))))
	if err != nil || strings.Contains(log, "secret") || !strings.Contains(log, "write /ca.key (0600, 6 bytes)") {
		t.Errorf("got %v and:\n%s", err, log)
	}
}
