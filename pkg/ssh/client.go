package ssh

import (
	"context"
	"errors"
	"net"
)

// Dialer connects to hosts.
type Dialer struct{}

// NewDialer returns a Dialer.
func NewDialer(Options) *Dialer { return &Dialer{} }

// Dial logs in to a host.
func (*Dialer) Dial(context.Context, Target) (*Client, error) { return nil, errors.ErrUnsupported }

// Close ends all connections.
func (*Dialer) Close() error { return nil }

// Client is one host.
type Client struct{}

// Run runs a command as root.
func (*Client) Run(context.Context, Command) error { return errors.ErrUnsupported }

// Upload installs files.
func (*Client) Upload(context.Context, ...File) error { return errors.ErrUnsupported }

// DialTCP connects from the host.
func (*Client) DialTCP(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported }

// HostName is the name or address that is dialled.
func (*Client) HostName() string { return "" }

// Direct reports that no bastion is on the way.
func (*Client) Direct() bool { return false }

// Close ends the connection.
func (*Client) Close() error { return nil }
