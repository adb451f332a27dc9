package phases

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Resume waits until each container that has joined is usable since it last booted. It goes by
// the cluster itself, and so needs no Clusterfile or base. It changes nothing.
func (builtin) Resume() Phase {
	return withSteps(
		Phase{Name: "Resume", Nodes: func(public *Task) bool {
			task := public.inner()
			return task.Cluster().API != nil && task.Member().Disposable && task.Member().Started()
		}},
		waitUntil("the API", apiIsBack, "etcd", "kube-apiserver", install.KubeletUnit),
		waitUntil("the node", nodeIsBack, install.KubeletUnit, install.ContainerdUnit),
		onlyIf(expectsPodNetwork, waitUntil("cluster DNS", dnsIsBack, "kube-proxy", "coredns", "kube-controller-manager")),
	)
}

// waitUntil is a step that waits for look to find nothing wrong, and otherwise tells what it last found.
func waitUntil(what string, look func(context.Context, *run.Task) error, logs ...string) step {
	return step{
		name: "wait for " + what, waits: true,
		left: func(ctx context.Context, task *run.Task) (bool, error) { return look(ctx, task) != nil, nil },
		do: func(ctx context.Context, task *run.Task) error {
			var last error
			err := await(ctx, task, what, logs, func(ctx context.Context) error {
				for {
					found := look(ctx, task)
					if found == nil {
						return nil
					} else if ctx.Err() == nil {
						last = found
					}
					if err := pause(ctx, 400*time.Millisecond); err != nil {
						return err
					}
				}
			})
			if err != nil && last != nil && ctx.Err() == nil {
				return fmt.Errorf("%w\nlast seen: %w", err, last)
			}
			return err
		},
	}
}

// expectsPodNetwork is false while the user has yet to bring one, as far as the record knows.
func expectsPodNetwork(task *run.Task) bool {
	record := task.Cluster().Record
	return record.CNI != clusterfile.CNINone || slices.ContainsFunc(record.Images, func(i records.Image) bool { return i.Ran != "" })
}

func apiIsBack(ctx context.Context, task *run.Task) error {
	if own := task.Member().Client; own != nil {
		return own.Ready(ctx)
	}
	return task.Cluster().API.Ready(ctx)
}

// nodeIsBack does not trust Ready alone, which a stopped cluster keeps from before.
func nodeIsBack(ctx context.Context, task *run.Task) error {
	api, name := task.Cluster().API, task.Member().Name()
	node, err := api.Node(ctx, name)
	switch {
	case err != nil:
		return err
	case node == nil:
		return fmt.Errorf("there is no Node %s: run `slipway apply`", name)
	case expectsPodNetwork(task) && !kube.Schedulable(node):
		return fmt.Errorf("%s is not Ready", name)
	}
	booted, err := bootTime(ctx, task.Member().Node)
	if err == nil && !api.HeardSince(ctx, node, booted) {
		return fmt.Errorf("the kubelet of %s has not reported since the node started", name)
	}
	return err
}

// bootTime is by the node's own clock, as its heartbeats are. A container's uptime is its host's,
// so this goes by a file that systemd writes as it starts.
func bootTime(ctx context.Context, node infradriver.Node) (time.Time, error) {
	var output bytes.Buffer
	if err := node.Run(ctx, infradriver.Command{Argv: []string{"stat", "-c", "%Y", "/run/systemd/container"}, Stdout: &output}); err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(output.String()), 10, 64)
	return time.Unix(seconds, 0), err
}

func dnsIsBack(ctx context.Context, task *run.Task) error {
	dns, err := task.Cluster().API.DNS(ctx)
	if dns == nil {
		return err
	}
	cmd := infradriver.Script("dns-probe", dnsProbeScript, dns.Server, "kubernetes.default.svc."+dns.Domain+".", "3")
	cmd.Argv = append([]string{"unshare", "--mount", "--propagation", "private"}, cmd.Argv...)
	cmd.Stdout = io.Discard
	return task.Member().Node.Run(ctx, cmd)
}
