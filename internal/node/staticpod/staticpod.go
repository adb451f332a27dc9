// Package staticpod restarts the control plane's pods through a node's container runtime. Their
// manifests stay where they are, so kubelet starts them again even if the run is cut off.
package staticpod

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed staticpod.sh
var script string

// Pod is the name of a static pod's manifest, and of its only container.
type Pod string

// The pods that kubeadm makes.
const (
	Etcd              Pod = "etcd"
	APIServer         Pod = "kube-apiserver"
	ControllerManager Pod = "kube-controller-manager"
	Scheduler         Pod = "kube-scheduler"
)

const (
	// Grace is the time that Kubernetes itself gives a pod to end.
	Grace = 30 * time.Second
	// patience outlasts kubelet's longest back-off.
	patience = 6 * time.Minute
	interval = 500 * time.Millisecond
)

// Manifest is the file from which kubelet runs the pod.
func (p Pod) Manifest() string { return "/etc/kubernetes/manifests/" + string(p) + ".yaml" }

// Mark is a file that says that the pod must restart. Write it ahead of the files that the pod has
// to read again. Stop removes it, and so does a reboot.
func (p Pod) Mark() infradriver.File {
	return infradriver.NewFile("/run/slipway-restart-"+string(p), 0o600, nil)
}

// Restart returns once the pod runs in a new container, which may not be ready yet.
func (p Pod) Restart(ctx context.Context, node infradriver.Node) error {
	if err := p.Stop(ctx, node, Grace); err != nil {
		return err
	}
	return p.Await(ctx, node)
}

// Stop ends the pod's container, if one runs, by force after grace. kubelet then starts another.
func (p Pod) Stop(ctx context.Context, node infradriver.Node, grace time.Duration) error {
	return node.Run(ctx, infradriver.Script("static-pod", script, "stop", string(p), strconv.Itoa(int(grace.Seconds())), p.Mark().Path))
}

// Await returns once the pod has a running container.
func (p Pod) Await(ctx context.Context, node infradriver.Node) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("kubelet has not started %s after %s", p, patience))
	defer cancel()
	err := wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		id, err := p.Container(ctx, node)
		return id != "", err
	})
	return cmp.Or(context.Cause(ctx), err)
}

// Container returns the ID of the pod's running container, or nothing.
func (p Pod) Container(ctx context.Context, node infradriver.Node) (string, error) {
	output, err := command.Output(ctx, node, infradriver.Script("static-pod", script, "running", string(p)))
	id, _, _ := strings.Cut(output, "\n")
	return id, err
}
