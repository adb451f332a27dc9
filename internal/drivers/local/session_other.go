//go:build !unix

package local

import "os/exec"

func inOwnSession(*exec.Cmd) (kill func()) { return func() {} }
