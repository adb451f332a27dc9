package ssh

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAFailedUploadLeavesNothing(t *testing.T) {
	for name, spoil := range map[string]func(*exec.Cmd, io.WriteCloser){
		"a wrong checksum": func(_ *exec.Cmd, input io.WriteCloser) {
			must(io.WriteString(input, "plain\nxy"))
			input.Close()
		},
		// sudo passes on the signal that its command has got too.
		"repeated signals": func(cmd *exec.Cmd, _ io.WriteCloser) {
			for range 2000 {
				_ = syscall.Kill(cmd.Process.Pid, syscall.SIGTERM)
			}
		},
	} {
		for _, sh := range []string{"sh", "bash"} {
			t.Run(name+" with "+sh, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				dir, sum := t.TempDir(), strings.Repeat("0", 64)
				cmd := exec.CommandContext(ctx, sh, script(receiveScript, "receive", dir+"/a b", "644", "1", sum, dir+"/new/c", "644", "1", sum)[1:]...)
				cmd.Args[0] = "sh"
				input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				must(bufio.NewReader(output).ReadString('\n'))
				spoil(cmd, input)
				err := cmd.Wait()
				if left := must(os.ReadDir(dir)); err == nil || ctx.Err() != nil || len(left) > 0 {
					t.Errorf("it ended with %v, and left %v", err, left)
				}
			})
		}
	}
}
