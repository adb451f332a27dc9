package processor

import (
	"context"
	"net"

	"github.com/slipway/slipway/internal/node/relay"
	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// withTunnel calls use with a kubeconfig that leads to a cluster's API through this process, for as long as that takes.
func withTunnel(ctx context.Context, file *clusterfile.Clusterfile, opts Options, use func(ctx context.Context, kubeconfig string) error) error {
	ctx, s, err := beginWithAPI(ctx, file, opts, readOnly)
	if err != nil {
		return err
	}
	defer s.end()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go relay.Serve(ctx, listener, s.state.Leader.Opened().API.Dial)
	own, _, err := s.operatorAccess()
	if err != nil {
		return err
	}
	own.Server = "https://" + listener.Addr().String()
	written, _, err := kubeconfig.Merge(opts.Kubeconfig, own)
	if err != nil {
		return err
	}
	return use(ctx, written)
}
