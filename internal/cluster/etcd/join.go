package etcd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed set-aside.sh
var setAsideScript string

// SetAside empties the data folder of a member that has been stopped, into a new folder within it.
// It returns that folder, or "" if there was nothing to keep.
func SetAside(ctx context.Context, node infradriver.Node, dataDir string, now time.Time) (string, error) {
	output, err := command.Output(ctx, node, infradriver.Script("set-etcd-data-aside", setAsideScript, dataDir, now.UTC().Format("20060102T150405Z")))
	return strings.TrimSpace(output), err
}

// AddLearner announces a member that has no vote yet. It returns the value of that member's --initial-cluster.
func (c *Client) AddLearner(ctx context.Context, name string, address netip.Addr) (learner Member, initialCluster string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 6*patience)
	defer cancel()
	var entries []string
	err = retry(ctx, func() error {
		added, err := c.api.MemberAddAsLearner(ctx, []string{peerURL(address)})
		if err != nil {
			return err
		}
		learner = Member{ID: added.Member.ID, Name: name, Learner: true}
		for _, member := range added.Members {
			if member.ID == learner.ID {
				member.Name = name
			}
			for _, url := range member.PeerURLs {
				entries = append(entries, member.Name+"="+url)
			}
		}
		return nil
	})
	if err != nil {
		return Member{}, "", fmt.Errorf("add %s to etcd, which needs every other member to be up: %w", name, err)
	}
	return learner, strings.Join(entries, ","), nil
}

// Promote gives a learner its vote. It fails until the learner has all the data.
func (c *Client) Promote(ctx context.Context, learner Member) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := c.api.MemberPromote(ctx, learner.ID); !errors.Is(err, rpctypes.ErrMemberNotLearner) {
		return err
	}
	return nil
}
