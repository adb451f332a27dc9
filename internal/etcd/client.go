// Package etcd speaks to the etcd that runs on a cluster's masters.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/slipway/slipway/internal/kubeadm/pki"
	"github.com/slipway/slipway/internal/relay"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	patience = 10 * time.Second
	// unusedKey is never stored, so deleting it changes no data.
	unusedKey = "/slipway/unused"
)

// ErrNoCredentials means that a master has no client certificate for etcd.
var ErrNoCredentials = errors.New("no master has credentials for etcd")

// Client speaks to the member on one master.
type Client struct{ api *clientv3.Client }

// Connect makes a client with a master's credentials. It does not dial yet.
func Connect(node infradriver.Node, credentials pki.Files) (*Client, error) {
	roots := x509.NewCertPool()
	pair, err := tls.X509KeyPair(credentials["pki/etcd/healthcheck-client.crt"], credentials["pki/etcd/healthcheck-client.key"])
	if err != nil || !roots.AppendCertsFromPEM(credentials[pki.EtcdCACert]) {
		return nil, ErrNoCredentials
	}
	api, err := clientv3.New(clientv3.Config{
		Endpoints: []string{"https://127.0.0.1:2379"},
		TLS:       &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12},
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
				// etcd listens on the loopback of its node's family. Its certificate names both.
				return relay.Dial(node, "2379", "127.0.0.1", "::1"), nil
			}),
			// gRPC's own back-off starts at a second, which is longer than etcd takes to start.
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.2, MaxDelay: time.Second},
				MinConnectTimeout: 2 * patience,
			}),
		},
		Logger: zap.NewNop(),
	})
	return NewClient(api), err
}

// NewClient speaks to the member that api is connected to.
func NewClient(api *clientv3.Client) *Client { return &Client{api} }

// Close ends the connection.
func (c *Client) Close() { _ = c.api.Close() }

// Health returns nil if the member can serve a read that the majority has agreed on.
func (c *Client) Health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := c.api.Get(ctx, "health"); errors.Is(err, context.DeadlineExceeded) {
		return errors.New("etcd is down there, or has no majority")
	} else if err != nil {
		return err
	}
	return nil
}

// Members lists what this member knows of, with no word on health. It needs no majority.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	list, err := c.api.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return nil, fmt.Errorf("list etcd's members: %w", err)
	}
	var members []Member
	for _, each := range list.Members {
		members = append(members, Member{ID: each.ID, Name: each.Name, Learner: each.IsLearner, peers: each.PeerURLs})
	}
	return members, nil
}

// Remove takes a member out, if it is one, and returns once the member spoken to has that on disk.
func (c *Client) Remove(ctx context.Context, member Member) error {
	ctx, cancel := context.WithTimeout(ctx, 6*patience)
	defer cancel()
	err := insist(ctx, func() error {
		_, err := c.api.MemberRemove(ctx, member.ID)
		return err
	})
	if err == nil || errors.Is(err, rpctypes.ErrMemberNotFound) {
		err = insist(ctx, func() error { return c.flush(ctx) })
	}
	if err != nil {
		return fmt.Errorf("remove %s from etcd: %w", member, err)
	}
	return nil
}

// flush has the member save how far its log is committed, which it does only with a further entry.
// The last of two members that crashed before that would wait for the other's vote for ever.
func (c *Client) flush(ctx context.Context) error {
	// A read waits for an election, where a write would be lost and time out.
	_, err := c.api.Get(ctx, unusedKey)
	if err == nil {
		_, err = c.api.Delete(ctx, unusedKey)
	}
	return err
}

// insist repeats a request while etcd is unsettled: it trusts only peers that have been connected
// for five seconds, and an election may be under way.
func insist(ctx context.Context, request func() error) error {
	passing := []error{rpctypes.ErrUnhealthy, rpctypes.ErrTimeout, rpctypes.ErrTimeoutDueToLeaderFail, rpctypes.ErrNoLeader, rpctypes.ErrLeaderChanged}
	for {
		err := request()
		if ctx.Err() != nil || !slices.ContainsFunc(passing, func(cause error) bool { return errors.Is(err, cause) }) {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
}
