package registry

import (
	"net/netip"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Delivery is the way by which a cluster's nodes get its images.
type Delivery int

// The values of Delivery.
const (
	FromMasters Delivery = iota
	FromExternal
	// Preloaded is for Docker, which has mirrors only for Docker Hub.
	Preloaded
)

// CureForNoProgram is for a base that has no registry.
const CureForNoProgram = "make the base again with `slipway image base`, or set clusterRegistry.external"

// DeliveryOf returns the way that a Clusterfile has chosen.
func DeliveryOf(file *clusterfile.Clusterfile) Delivery {
	switch {
	case file.Spec.ContainerRuntime.Type == clusterfile.RuntimeDocker:
		return Preloaded
	case file.Spec.ClusterRegistry.External != "":
		return FromExternal
	}
	return FromMasters
}

// MirrorFor has a master ask itself first, and the workers take turns at which master is first.
func MirrorFor(file *clusterfile.Clusterfile, record *records.Record, served []records.ServedImage, node string) install.Mirror {
	mirror := install.Mirror{Hosts: Hosts(served), External: file.Spec.ClusterRegistry.External}
	masters := slices.DeleteFunc(record.Masters(), func(n records.Node) bool { return len(n.Addresses) == 0 })
	if DeliveryOf(file) != FromMasters {
		return mirror
	}
	isSelf := func(n records.Node) bool { return n.Name == node }
	first := slices.IndexFunc(masters, isSelf)
	if first < 0 {
		first = max(0, slices.IndexFunc(slices.DeleteFunc(slices.Clone(record.Nodes), records.Node.IsMaster), isSelf))
	}
	for i := range masters {
		mirror.Masters = append(mirror.Masters, AddressOf(file, masters[(first+i)%len(masters)]))
	}
	return mirror
}

// AddressOf is where a master serves.
func AddressOf(file *clusterfile.Clusterfile, master records.Node) netip.AddrPort {
	return netip.AddrPortFrom(master.Addresses[0].Addr(), file.Spec.ClusterRegistry.Port)
}

// Names lists a few of the images, for a message.
func Names(images []embedded.Image) string {
	var names []string
	for _, img := range images {
		names = append(names, img.Name())
	}
	return lines.Few(names)
}
