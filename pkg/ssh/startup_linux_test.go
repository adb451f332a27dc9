package ssh

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestNoShellBelowACommandReadsStartUpFiles(t *testing.T) {
	home := t.TempDir()
	noisy := filepath.Join(home, ".bashrc")
	if err := os.WriteFile(noisy, []byte("echo noise; echo noise >&2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, sh := range []string{"sh", "bash"} {
		// sshd gives a command a socket for its input on some systems.
		pair := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
		near, far := os.NewFile(uintptr(pair[0]), "near"), os.NewFile(uintptr(pair[1]), "far")
		t.Cleanup(func() { near.Close(); far.Close() })
		must(io.WriteString(near, encodeWords([]string{"bash", "-c", `echo one; exec bash -c "echo two"`})+"\n"))

		cmd := exec.CommandContext(t.Context(), sh, script(runScript, "tag")[1:]...)
		cmd.Args[0], cmd.Stdin = "sh", far
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "BASH_ENV=" + noisy, "ENV=" + noisy, "SSH_CLIENT=192.0.2.1 1 22"}
		output, err := cmd.CombinedOutput()
		if got := strings.ReplaceAll(string(output), "tag:ready;", ""); err != nil || got != "one\ntwo\n" {
			t.Errorf("with %s for sh: %q, %v", sh, got, err)
		}
	}
}
