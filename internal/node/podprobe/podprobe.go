// Package podprobe sends test traffic from a pod's network. It needs no image and no object in the API: its
// network is a nameless namespace, which ends with the command.
package podprobe

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"io"
	"net/netip"
	"strconv"
	"strings"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed probe.sh
var script string

// ServerPort is where a probe that is Serving answers.
const ServerPort = 8080

// ErrUnable is the error of a node that lacks the programs for the test.
var ErrUnable = errors.New("the node lacks bash or systemd-socket-activate")

// Site says which network a probe is in.
type Site []string

// NewPod is a network of the probe's own, joined to the builtin pod network at a node with these ranges.
func NewPod(podCIDRs []netip.Prefix) Site { return Site{"new", install.LeaseConfig(podCIDRs)} }

// Serving is NewPod with a server for others to Fetch from.
func Serving(podCIDRs []netip.Prefix) Site {
	return Site{"serve", install.LeaseConfig(podCIDRs), strconv.Itoa(ServerPort)}
}

// DNSPod is the network of the node's CoreDNS pod. It works with any pod network.
func DNSPod(address netip.Addr) Site { return Site{"borrow", address.String()} }

// Host is the node's own network.
func Host() Site { return Site{"host"} }

// Probe is a command that runs on a node until it is closed, and for two minutes at most.
type Probe struct {
	// Addresses are those of a new network.
	Addresses []netip.Addr
	// Resolver is the first DNS server that the node gives CoreDNS. It is not valid if that cannot be read.
	Resolver netip.Addr

	input  io.WriteCloser
	output *io.PipeReader
	lines  *bufio.Scanner
	ended  chan struct{}
}

// Open returns once the probe's network is up.
func Open(ctx context.Context, node infradriver.Node, site Site) (*Probe, error) {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	probe := &Probe{input: input, output: output, lines: bufio.NewScanner(output), ended: make(chan struct{})}
	cmd := infradriver.Script("probe-pods", script, site...)
	cmd.Argv = append([]string{"timeout", "120", "unshare", "--net"}, cmd.Argv...)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	go func() {
		defer close(probe.ended)
		stdout.CloseWithError(node.Run(ctx, cmd))
		_ = stdin.Close() // a pipe's Close cannot fail
	}()

	probe.lines.Scan()
	words := strings.Fields(probe.lines.Text())
	if len(words) < 2 || words[0] != "ready" {
		err := probe.endedEarly()
		if probe.lines.Text() == "unable" {
			err = ErrUnable
		}
		probe.Close()
		return nil, err
	}
	probe.Resolver, _ = netip.ParseAddr(words[1])
	for _, text := range words[2:] {
		address, err := netip.ParseAddr(text)
		if err != nil {
			probe.Close()
			return nil, err
		}
		probe.Addresses = append(probe.Addresses, address)
	}
	return probe, nil
}

func (p *Probe) endedEarly() error { return cmp.Or(p.lines.Err(), io.ErrUnexpectedEOF) }

// Close returns once all of the probe is gone from the node.
func (p *Probe) Close() {
	_ = p.input.Close()
	_, _ = io.Copy(io.Discard, p.output) // the command's error no longer matters
	<-p.ended
}
