package registry

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Renew replaces the certificate of a master's registry, and restarts it. If that is cut off,
// Server.Runs is false.
func Renew(ctx context.Context, node infradriver.Node, authority *pki.Authority, old []byte, address netip.AddrPort) error {
	cert, key, err := authority.RenewServer(old)
	if err != nil {
		return fmt.Errorf("renew %s: %w", CertPath, err)
	}
	if err := node.WriteFiles(ctx, infradriver.NewFile(keyPath, 0o600, key), infradriver.NewFile(CertPath, 0o644, cert)); err != nil {
		return err
	}
	return node.Run(ctx, script("start-registry", address.String()))
}
