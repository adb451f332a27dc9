package controlplane

import (
	"context"
	"time"

	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/pkg/infradriver"
)

// StopOrder has each of a master's pods before the one that it needs.
func StopOrder() []staticpod.Pod {
	return []staticpod.Pod{staticpod.Scheduler, staticpod.ControllerManager, staticpod.APIServer, staticpod.Etcd}
}

// StopPods ends pods one after another, on a master that serves nobody.
func StopPods(ctx context.Context, node infradriver.Node, pods ...staticpod.Pod) error {
	for _, pod := range pods {
		if err := pod.Stop(ctx, node, GraceOutOfService(pod)); err != nil {
			return err
		}
	}
	return nil
}

// GraceOutOfService is the time that a pod gets to end on such a master. An etcd that leads passes that on as it ends.
func GraceOutOfService(pod staticpod.Pod) time.Duration {
	if pod == staticpod.Etcd {
		return staticpod.Grace
	}
	return 2 * time.Second
}
