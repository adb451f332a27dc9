// Package diagnose finds the logs and events that explain why something does not come up.
package diagnose

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

var (
	//go:embed logs.sh
	logsScript string
	//go:embed restarts.sh
	restartsScript string
)

// Sources of Logs besides units and containers.
const (
	// Everything stands for the whole journal and all system pods.
	Everything = "all"
	// PodNetwork lists the CNI files.
	PodNetwork = "cni"
)

// Logs returns the last lines of each source: a systemd unit or a system pod's container. It
// works after ctx has ended, since that is when it is needed.
func Logs(ctx context.Context, node infradriver.Node, lines int, sources ...string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	output, err := command.Output(ctx, node, infradriver.Script("read-logs", logsScript, append([]string{strconv.Itoa(lines)}, sources...)...))
	if err != nil {
		output += fmt.Sprintf("(the logs cannot be read: %v)", err)
	}
	return strings.TrimSpace(output)
}

// A container that was started again less often than this may have had bad luck.
const crashRestarts = 2

// CrashWatch notices programs that cannot start at all, such as after a mistyped flag, so that
// nobody waits out a deadline for them.
type CrashWatch struct {
	first map[string]int
}

// Look returns the source of a program that has kept dying since the first Look, if any.
func (w *CrashWatch) Look(ctx context.Context, node infradriver.Node) (source string, found bool) {
	output, err := command.Output(ctx, node, infradriver.Script("count-restarts", restartsScript, strconv.Itoa(crashRestarts)))
	if err != nil {
		return "", false
	}
	return w.findCrash(output)
}

func (w *CrashWatch) findCrash(report string) (string, bool) {
	// A program that logs more than this got going, and may only be waiting for another.
	const shortLog = 8
	if w.first == nil {
		w.first = map[string]int{}
	}
	for line := range strings.Lines(report) {
		var name, pod string
		var starts, logLines int
		if _, err := fmt.Sscan(line, &name, &starts, &logLines, &pod); err != nil {
			continue
		}
		// Replicas on one node share a name, but not a count.
		key := pod + "/" + name
		if first, seen := w.first[key]; !seen || starts < first {
			w.first[key] = starts
		}
		switch again := starts - w.first[key]; {
		case name == "kubelet" && again >= 4:
			return "kubelet.service", true
		case name != "kubelet" && again >= 1 && starts >= crashRestarts && logLines > 0 && logLines <= shortLog:
			return name, true
		}
	}
	return "", false
}
