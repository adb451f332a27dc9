//go:build unix

package local

import (
	"os/exec"
	"syscall"
)

// inOwnSession keeps the terminal's signals from a command, and has cancelling reach its children. kill ends what is left of those.
func inOwnSession(process *exec.Cmd) (kill func()) {
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}
