package revision

import (
	"context"
	_ "embed"
	"path"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/pkg/infradriver"
)

// WithdrawnDir has a master's old static pods while its turn lasts, so that a later run, or a
// person, can put them back.
const WithdrawnDir = install.ConfigDir + "/withdrawn"

// ProtectingMark says that the pods in WithdrawnDir are of a turn that only protects etcd.
const ProtectingMark = WithdrawnDir + "/protecting"

//go:embed withdraw.sh
var withdrawScript string

// Withdrawn is where the pod's old manifest is kept.
func Withdrawn(pod staticpod.Pod) string { return path.Join(WithdrawnDir, path.Base(pod.Manifest())) }

// Withdraw takes the pods' manifests away from kubelet.
func Withdraw(ctx context.Context, node infradriver.Node, pods ...staticpod.Pod) error {
	args := []string{WithdrawnDir}
	for _, pod := range pods {
		args = append(args, pod.Manifest())
	}
	return node.Run(ctx, infradriver.Script("withdraw-pods", withdrawScript, args...))
}

// Discard removes WithdrawnDir, or one manifest in it.
func Discard(ctx context.Context, node infradriver.Node, kept string) error {
	return node.Run(ctx, infradriver.Command{Argv: []string{"rm", "-rf", kept}})
}
