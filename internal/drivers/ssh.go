package drivers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/drivers/infra"
	"github.com/slipway/slipway/internal/drivers/logins"
	"github.com/slipway/slipway/internal/drivers/series"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/ssh"
)

// loginsAtOnce bounds how many hosts are dialled at once.
const loginsAtOnce = 64

// sshHosts are the machines under ips. They exist already, and hold no mark by which their cluster
// could be found from here.
var sshHosts = Declaration{Name: clusterfile.DriverSSH, New: newSSHDriver}

type sshDriver struct {
	logins.Sharing
	// borrowed says that the pool is someone else's to close.
	borrowed bool
	runs     *series.Run
}

func newSSHDriver(in Inputs) infra.Driver {
	d := sshDriver{Sharing: in.Sharing, borrowed: in.Sharing.Pool != nil, runs: in.Run}
	if !d.borrowed {
		d.Pool = NewPool(in.Options)
	}
	return d
}

// NewPool returns logins for the drivers of one command to share. The caller closes it.
func NewPool(opts infra.Options) *logins.Pool {
	return logins.NewPool(ssh.Options{KnownHosts: opts.KnownHosts, ReadOnly: opts.ReadOnly, Prompt: opts.Prompt, Log: opts.Log})
}

func (sshDriver) Create(context.Context, []*infra.Machine, infra.Setup) error { return nil }

func (sshDriver) Remove(context.Context, []*infra.Machine) error { return nil }

func (d sshDriver) Open(ctx context.Context, hosts []clusterfile.Host) ([]*infra.Machine, error) {
	machines := make([]*infra.Machine, len(hosts))
	var group errgroup.Group
	group.SetLimit(loginsAtOnce)
	for i, host := range hosts {
		machines[i] = &infra.Machine{Host: host, State: infra.Running}
		group.Go(func() error {
			machines[i].Err = d.open(ctx, machines[i])
			return context.Cause(ctx)
		})
	}
	return machines, group.Wait()
}

func (d sshDriver) open(ctx context.Context, machine *infra.Machine) error {
	target, err := sshTarget(machine.Host)
	if err != nil {
		return err
	}
	client, err := d.Pool.To(ctx, target)
	if err != nil {
		return translate(err, machine.Host)
	}
	// The client's own series also covers uploads, and sessions that a partition has cut off.
	client.SetSeries(d.Series, d.InCharge)
	machine.Node = sshNode{client, machine.Host, d.runs.On(machine.Host.String(), true)}
	if machine.Address, err = netip.ParseAddr(client.HostName()); err != nil && client.Direct() {
		// Only a hint: Preflight takes it as the node's address if the host has it.
		if found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", client.HostName()); err == nil {
			machine.Address = found[0].Unmap()
		}
	}
	if machine.Host.IsMaster() {
		machine.API = tunnelledAPI(client)
	}
	return nil
}

func sshTarget(host clusterfile.Host) (ssh.Target, error) {
	login := host.SSH
	password, err := login.Password()
	sudoPassword, sudoErr := login.SudoPassword()
	err = errors.Join(err, sudoErr)
	target := ssh.Target{
		Host: host.Address, Port: int(login.Port), User: login.User, KeyFile: login.PK, Key: login.PKData, KeyPassphrase: login.PKPasswd,
		Password: password, SudoPassword: sudoPassword, HostKeys: login.HostKeys, Strict: login.StrictHostKeys,
	}
	for _, hop := range login.Bastion {
		password, hopErr := hop.Password()
		err = errors.Join(err, hopErr)
		target.Bastions = append(target.Bastions, ssh.Target{
			Host: hop.Host, Port: int(hop.Port), User: hop.User, KeyFile: hop.PK, KeyPassphrase: hop.PKPasswd,
			Password: password, HostKeys: hop.HostKeys, Strict: login.StrictHostKeys,
		})
	}
	return target, err
}

// tunnelledAPI prefers the SSH connection, which is known to lead to this very host, to a direct
// one, which a firewall may drop and NAT may send elsewhere.
func tunnelledAPI(client *ssh.Client) *infra.APIAccess {
	port := strconv.Itoa(pki.APIPort)
	endpoint := net.JoinHostPort(client.HostName(), port)
	return &infra.APIAccess{Endpoint: endpoint, Dial: func(ctx context.Context) (net.Conn, error) {
		connection, err := client.DialTCP(ctx, net.JoinHostPort("127.0.0.1", port))
		if !errors.Is(err, ssh.ErrForwardingRefused) {
			return connection, err
		}
		direct, directErr := (&net.Dialer{Timeout: 4 * time.Second}).DialContext(ctx, "tcp", endpoint)
		if directErr != nil {
			return nil, fmt.Errorf("%w, and %w", err, directErr)
		}
		return direct, nil
	}}
}

func (d sshDriver) Close() error {
	if d.borrowed {
		return nil
	}
	return d.Pool.Close()
}

// unreachable is an error that is also ErrUnreachable, and says so only once.
type unreachable struct {
	cause error
	// address is left out of the message, as whoever reports it puts the host first. That of a bastion stays.
	address string
}

func (u unreachable) Error() string {
	return strings.Replace(strings.TrimPrefix(u.cause.Error(), u.address+" is "), "dial tcp "+u.address+": ", "", 1)
}

func (u unreachable) Unwrap() []error { return []error{infra.ErrUnreachable, u.cause} }

func translate(err error, host clusterfile.Host) error {
	if errors.Is(err, ssh.ErrUnreachable) {
		return unreachable{err, net.JoinHostPort(host.Address, strconv.Itoa(host.Port))}
	}
	return err
}

type sshNode struct {
	client *ssh.Client
	host   clusterfile.Host
	series *series.Node
}

func (n sshNode) Run(ctx context.Context, cmd infra.Command) error {
	return n.series.Command(ctx, n.run, cmd)
}

func (n sshNode) run(ctx context.Context, cmd infra.Command) error {
	stdout, stderr, end := infra.Outputs(cmd)
	err := n.client.Run(ctx, ssh.Command{Argv: cmd.Argv, Stdin: cmd.Stdin, Stdout: stdout, Stderr: stderr, Independent: cmd.Independent})
	if exit, failed := errors.AsType[*ssh.ExitError](err); failed {
		return &infra.CommandError{Node: n.host.String(), Command: cmd.String(), ExitCode: exit.Code, Stderr: end.String()}
	}
	return translate(err, n.host)
}

func (n sshNode) WriteFiles(ctx context.Context, files ...infra.File) error {
	if err := n.series.TakeOver(ctx, n.run); err != nil {
		return err
	}
	converted := make([]ssh.File, len(files))
	for i, file := range files {
		converted[i] = ssh.File(file)
	}
	return translate(n.client.Upload(ctx, converted...), n.host)
}
