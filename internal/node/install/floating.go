package install

import (
	"context"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// KeepalivedUnit runs on the masters of a cluster that has a floating address. No other node has its files.
const KeepalivedUnit = "slipway-keepalived.service"

const (
	keepalivedConfigPath = ConfigDir + "/keepalived.conf"
	keepalivedProgram    = privateDir + "/" + base.KeepalivedProgram
	floatingScript       = privateDir + "/bin/slipway-floating-ip"
	// floatingItself stands for reloading keepalived's settings. Unlike a restart, that leaves the address where it is.
	floatingItself = "floating-ip"
)

// plainLink admits the names that keepalived's settings can hold.
var plainLink = regexp.MustCompile(`^[\w.+-]+$`)

// floats reports whether the node takes its turn with the floating address.
func (s Spec) floats() bool { return s.Self.Master && s.Network.FloatingIP.IsValid() }

func isFloatingFile(file string) bool {
	return slices.Contains([]string{keepalivedConfigPath, keepalivedProgram, floatingScript, path.Join(unitDir, KeepalivedUnit)}, file) ||
		base.IsKeepalivedFile(strings.TrimPrefix(file, privateDir+"/"))
}

func (s Spec) floatingFiles(known *facts.Facts) ([]wanted, error) {
	if !s.floats() {
		return nil, nil
	}
	config, err := s.keepalivedConfig(known)
	if err != nil {
		return nil, err
	}
	files := []wanted{
		text(keepalivedConfigPath, 0o644, config, floatingItself),
		text(floatingScript, 0o755, asset("slipway-floating-ip.sh")),
		text(path.Join(unitDir, KeepalivedUnit), 0o644, asset(KeepalivedUnit), systemdItself, KeepalivedUnit),
	}
	for _, file := range s.Base.Keepalived() {
		files = append(files, fromImage(file, path.Join(privateDir, file.Path), file.Mode.Perm(), KeepalivedUnit))
	}
	return files, nil
}

// FloatingLink returns the link on which a master with these addresses would hold the floating one.
func FloatingLink(known *facts.Facts, floating netip.Addr, own []netip.Prefix) (string, error) {
	var networks []string
	var fitting []facts.Address
	for _, address := range known.Addresses {
		if address.Link == "lo" || OwnsLink(address.Link) || address.Prefix.IsSingleIP() || address.Prefix.Addr().Is4() != floating.Is4() {
			continue
		}
		if networks = append(networks, address.Prefix.Masked().String()); address.Prefix.Contains(floating) {
			fitting = append(fitting, address)
		}
	}
	if len(fitting) == 0 {
		has := "none"
		if len(networks) > 0 {
			has = strings.Join(slices.Compact(networks), ", ")
		}
		return "", fmt.Errorf("api.floatingIP %s is on no network of this master (it has %s): choose an address of a network that all masters share, or use api.endpoint", floating, has)
	}
	chosen := fitting[max(0, slices.IndexFunc(fitting, func(a facts.Address) bool { return slices.Contains(own, a.Prefix) }))]
	if network := chosen.Prefix.Masked(); floating == network.Addr() || (floating.Is4() && !network.Contains(floating.Next())) {
		return "", fmt.Errorf("api.floatingIP %s stands for the whole network %s: choose a host's address in it", floating, network)
	}
	speaking, _ := known.Link(Peer{Addresses: own}.AddressLike(floating).Addr())
	for _, link := range []string{chosen.Link, speaking.Link} {
		if !plainLink.MatchString(link) {
			return "", fmt.Errorf("keepalived cannot use a link named %q: give it a name of letters, digits, dots and dashes", link)
		}
	}
	return chosen.Link, nil
}

// keepalivedConfig has the masters speak on their node addresses, whichever network the floating one is on.
func (s Spec) keepalivedConfig(known *facts.Facts) ([]byte, error) {
	floating := s.Network.FloatingIP
	addressLink, err := FloatingLink(known, floating, s.Self.Addresses)
	if err != nil {
		return nil, err
	}
	own, _ := known.Link(s.Self.AddressLike(floating).Addr())
	// The priority sets how long a master waits for a silent holder, so no two take over at once.
	priority := 250
	for _, node := range s.Network.Nodes {
		if node.Name == s.Self.Name {
			break
		} else if node.Master {
			priority = max(priority-30, 1)
		}
	}
	return render("keepalived.conf.tmpl", struct {
		Link, AddressLink string
		Priority          int
		Own               netip.Addr
		Peers             []netip.Addr
		Address           netip.Prefix
	}{own.Link, addressLink, priority, own.Prefix.Addr(), s.Network.floatingPeers(s.Self.Name), netip.PrefixFrom(floating, floating.BitLen())}), nil
}

// floatingPeers are the addresses to which a master announces that it holds the floating one.
func (n Network) floatingPeers(self string) (peers []netip.Addr) {
	for _, node := range n.Nodes {
		if address := node.AddressLike(n.FloatingIP).Addr(); node.Master && node.Name != self && address.IsValid() {
			peers = append(peers, address)
		}
	}
	// Without a peer keepalived would turn to multicast, which other routers hear. What it sends to this one stays on the node.
	if len(peers) == 0 {
		return []netip.Addr{n.FloatingIP}
	}
	return peers
}

// keptSettings reads the floating address and the peers back from a node's keepalived settings.
func keptSettings(known *facts.Facts) (floating netip.Addr, peers []netip.Addr) {
	for line := range strings.Lines(string(known.Contents[keepalivedConfigPath])) {
		first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if prefix, err := netip.ParsePrefix(first); err == nil {
			floating = prefix.Addr()
		} else if peer, err := netip.ParseAddr(first); err == nil {
			peers = append(peers, peer)
		}
	}
	return floating, peers
}

// KeptAddress returns the floating address that the node has been set up to keep, if any.
func KeptAddress(known *facts.Facts) netip.Addr {
	floating, _ := keptSettings(known)
	return floating
}

// floatingDrift finds a change of the address, or of the masters, that a master was away for.
func (n Network) floatingDrift(self string, known *facts.Facts) []string {
	kept, peers := keptSettings(known)
	switch isMaster := slices.ContainsFunc(n.Nodes, func(node Peer) bool { return node.Name == self && node.Master }); {
	case kept.IsValid() && kept != n.FloatingIP:
		return []string{fmt.Sprintf("keepalived still keeps the former floating address %s", kept)}
	case !isMaster || !n.FloatingIP.IsValid():
	case !kept.IsValid():
		return []string{"keepalived is not set up for the floating address"}
	case !slices.Equal(peers, n.floatingPeers(self)):
		return []string{"keepalived knows other masters than the cluster has"}
	}
	return nil
}

func (p *Plan) dropsKeepalived() bool { return slices.Contains(p.obsolete, keepalivedConfigPath) }

// StopKeepalived has a master hand the floating address over, and not take it again.
func StopKeepalived(ctx context.Context, node infradriver.Node) error {
	return node.Run(ctx, script("stop-keepalived"))
}
