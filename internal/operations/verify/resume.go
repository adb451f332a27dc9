package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Resumed waits until a node that has joined is usable since it last booted. It goes by the
// cluster itself, and so needs no Clusterfile or base.
func Resumed(_ context.Context, task *run.Task) (run.Steps, error) {
	if task.State().API == nil || !task.Member().Started() {
		return nil, nil
	}
	steps := run.Steps{
		until("the API", apiIsBack, "etcd", "kube-apiserver", install.KubeletUnit),
		until("the node", nodeIsBack, install.KubeletUnit, install.ContainerdUnit),
	}
	if expectsPodNetwork(task) {
		steps = append(steps, trafficStep())
	}
	return steps, nil
}

// expectsPodNetwork is false while the user has yet to bring one, as far as the record knows.
func expectsPodNetwork(task *run.Task) bool {
	record := task.State().Record()
	return record.CNI != clusterfile.CNINone || slices.ContainsFunc(record.Images, func(i records.Image) bool { return i.Ran != "" && !addon.Is(i.Name) })
}

func apiIsBack(ctx context.Context, task *run.Task) error {
	if own := task.Member().Client; own != nil {
		return own.Ready(ctx)
	}
	return task.State().API.Ready(ctx)
}

// nodeIsBack does not trust Ready alone, which a stopped cluster keeps from before.
func nodeIsBack(ctx context.Context, task *run.Task) error {
	api, name := task.State().API, task.Member().Name
	node, err := api.Node(ctx, name)
	switch {
	case err != nil:
		return err
	case node == nil:
		return fmt.Errorf("there is no Node %s: run `slipway apply`", name)
	case expectsPodNetwork(task) && !kube.Schedulable(node):
		return fmt.Errorf("%s is not Ready", name)
	}
	booted, _, err := revision.KubeletStart(ctx, task.Member().Conn())
	if task.Member().Disposable {
		// A container's uptime is its host's, so this goes by a file that systemd writes as it starts.
		booted, err = command.Modified(ctx, task.Member().Conn(), "/run/systemd/container")
	}
	if err == nil && !api.HeardSince(ctx, node, booted) {
		return fmt.Errorf("the kubelet of %s has not reported since the node started", name)
	}
	return err
}
