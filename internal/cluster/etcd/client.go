// Package etcd speaks to the etcd that runs on a cluster's masters.
package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/relay"
	"github.com/slipway/slipway/pkg/infradriver"
)

const patience = 10 * time.Second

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
