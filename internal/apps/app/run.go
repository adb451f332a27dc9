package app

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed run.sh
var runScript string

// shownLines is how much of a failed program's output its error has.
const shownLines = 20

// Run runs a shell program of the user's on a node, and hands each line of its output to log.
// No secret shows there or in the error.
func Run(ctx context.Context, node infradriver.Node, dir, program string, env Env, log func(string)) error {
	var stdin strings.Builder
	fmt.Fprintln(&stdin, base64.StdEncoding.EncodeToString(UnixText([]byte(program))))
	args := []string{dir, cmp.Or(env.Kubeconfig, "/etc/kubernetes/admin.conf")}
	for _, entry := range env.all().List() {
		name, _, _ := strings.Cut(entry, "=")
		if _, secret := env.Secrets[name]; !secret && slices.Contains([]string{"UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS"}, name) {
			args = append(args, entry) // read-only where sh is bash
		} else if variableName.MatchString(name) { // an image's ENV may have names that only templates can use
			fmt.Fprintln(&stdin, base64.StdEncoding.EncodeToString([]byte(entry)))
		}
	}
	var end []string
	masked := env.masker().Stream(func(line string) {
		log(line)
		end = append(end[max(0, len(end)-shownLines+1):], line)
	})
	output := lines.NewWriter(masked.Line)
	cmd := infradriver.Script("run-program", runScript, args...)
	cmd.Stdin, cmd.Stdout = strings.NewReader(stdin.String()), output
	cmd.Independent = true // the user's program may not be safe to cut off
	err := node.Run(ctx, cmd)
	output.Flush()
	masked.Flush()
	if failed, ok := errors.AsType[*infradriver.CommandError](err); ok && failed.Stderr == "" {
		err = fmt.Errorf("exited with %d", failed.ExitCode)
	}
	if err != nil && len(end) > 0 {
		return fmt.Errorf("%w:\n%s", err, strings.Join(end, "\n"))
	}
	return err
}
