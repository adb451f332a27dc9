package health

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/slipway/slipway/internal/state/snapshot"
)

func (r *Report) checkFloatingIP(snap *snapshot.Snapshot) {
	if snap.Record == nil || !snap.Record.FloatingIP.IsValid() {
		return
	}
	address, unasked := snap.Record.FloatingIP, false
	for _, node := range snap.Nodes {
		switch found := node.Examination; {
		case !node.Host.IsMaster() || !node.Holds():
		case found == nil || found.Facts == nil:
			unasked = true
		case found.Facts.HasAddress(address):
			r.FloatingHolders = append(r.FloatingHolders, node.NameOrLabel())
		}
	}
	if err := CheckHolders(address, r.FloatingHolders, unasked); err != nil {
		r.addf(API, "", "%v", err)
	}
}

// CheckHolders returns an error unless exactly one master holds the floating address. unasked says that some master could not tell.
func CheckHolders(address netip.Addr, holders []string, unasked bool) error {
	const cure = "it goes only to one that runs keepalived and whose API server is ready"
	switch {
	case len(holders) > 1:
		return fmt.Errorf("more than one master holds the floating address %s (%s): they do not hear each other, so let VRRP (IP protocol 112) pass between them",
			address, strings.Join(holders, ", "))
	case len(holders) == 1:
		return nil
	case unasked:
		return fmt.Errorf("no master that answers holds the floating address %s: %s", address, cure)
	}
	return fmt.Errorf("no master holds the floating address %s: %s", address, cure)
}
