//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed load-network.sh
var loadNetworkScript string

// loadNetworks has the kernel take the routes and the packet rules that one of so many nodes gets.
func loadNetworks(ctx context.Context, lab *lab, nodes int) error {
	payload, err := openPayload(ctx, labBase)
	if err != nil {
		return err
	}
	defer payload.Close()
	from, err := base.Read(payload)
	if err != nil {
		return err
	}
	for families, name := range []string{"IPv4", "dual stack"} {
		for _, tunnel := range []bool{false, true} {
			what, start := fmt.Sprintf("the network of %d nodes (%s, VXLAN: %t)", nodes, name, tunnel), time.Now()
			if err := loadNetwork(ctx, from, networkOf(nodes, families+1, tunnel)); err != nil {
				return fmt.Errorf("%s: %w", what, err)
			}
			fmt.Fprintf(os.Stderr, "%s: %s was loaded and checked in %.1f s\n", lab.row, what, time.Since(start).Seconds())
		}
	}
	return nil
}

func networkOf(nodes, families int, tunnel bool) install.Network {
	prefixes := func(four, six string) []netip.Prefix {
		return []netip.Prefix{netip.MustParsePrefix(four), netip.MustParsePrefix(six)}[:families]
	}
	network := install.Network{
		Builtin: true, AlwaysTunnel: tunnel,
		PodSubnets: prefixes("100.64.0.0/14", "fd00:64::/48"), ServiceSubnets: prefixes("10.96.0.0/22", "fd00:96::/112"),
	}
	for i, address := range manyAddresses(nodes) {
		network.Nodes = append(network.Nodes, install.Peer{
			Name: fmt.Sprint("many-", i+1), Master: i == 0,
			Addresses: prefixes(fmt.Sprint(address, "/", manySubnet().Bits()), fmt.Sprintf("fd78::%x/64", i+1)),
			PodCIDRs:  prefixes(fmt.Sprintf("100.%d.%d.0/24", 64+i/256, i%256), fmt.Sprintf("fd00:64:0:%x::/64", i)),
		})
	}
	return network
}

func loadNetwork(ctx context.Context, from *base.Base, network install.Network) error {
	self := network.Nodes[len(network.Nodes)-1]
	files, err := filesOf(ctx, from, network, self)
	if err != nil {
		return err
	}
	argv := []string{
		"docker", "run", "--rm", "--interactive", "--network", "none", "--cap-add", "NET_ADMIN", "--security-opt", "systempaths=unconfined",
		"--sysctl", "net.ipv6.conf.all.disable_ipv6=0", engine.DefaultNodeImage, "sh", "-c", loadNetworkScript, "load-network",
	}
	for _, address := range self.Addresses {
		argv = append(argv, address.String())
	}
	got, err := command(ctx, files, argv...)
	if want := fmt.Sprint((len(network.Nodes) - 1) * len(self.PodCIDRs)); err == nil && got != want {
		return fmt.Errorf("want %s routes and nothing missing, and got:\n%s", want, got)
	}
	return err
}

// filesOf returns an archive of what Bootstrap would write for slipway-host.
func filesOf(ctx context.Context, from *base.Base, network install.Network, self install.Peer) ([]byte, error) {
	config, err := kubeadm.Merge(kubeadm.Settings{
		ClusterName: "many", KubernetesVersion: from.Versions.Kubernetes, Endpoint: install.APIEndpoint,
		PodSubnet: network.PodSubnets[0].String(), ServiceSubnet: network.ServiceSubnets[0].String(),
	})
	if err != nil {
		return nil, err
	}
	// With a shared kernel, only the settings of the container's own network are made.
	known := &facts.Facts{SharedKernel: true}
	for _, address := range self.Addresses {
		known.Addresses = append(known.Addresses, facts.Address{Prefix: address, Link: "eth0", MTU: 1500})
	}
	installation, err := install.NewPlan(install.Spec{Base: from, Kubeadm: config, Network: network, Self: self}, known)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	node := packer{tar.NewWriter(&archive)}
	err = errors.Join(installation.Apply(ctx, node, node), node.archive.Close())
	return archive.Bytes(), err
}

// packer is a node that runs nothing, and puts Slipway's own files in an archive.
type packer struct{ archive *tar.Writer }

func (packer) Run(context.Context, infradriver.Command) error { return nil }
func (packer) Step(string)                                    {}
func (packer) Bytes(string, int64, int64)                     {}

func (p packer) WriteFiles(_ context.Context, files ...infradriver.File) error {
	for _, file := range files {
		if !strings.Contains(file.Path, "/slipway/") {
			continue
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		if err = p.archive.WriteHeader(&tar.Header{Name: file.Path[1:], Mode: int64(file.Mode), Size: file.Size}); err == nil {
			_, err = io.Copy(p.archive, content)
		}
		if err = errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}
