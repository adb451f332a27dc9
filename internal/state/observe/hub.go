package observe

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway/slipway/internal/node/podprobe"
	"github.com/slipway/slipway/pkg/infradriver"
)

// HubServer is the probe on the hub that tests fetch from. Those that overlap share one, and the last closes it.
// The zero value is ready.
type HubServer struct {
	mutex   sync.Mutex
	current *sharedProbe
	// tests counts those under way, with or without a probe here.
	tests atomic.Int32
}

type sharedProbe struct {
	*podprobe.Probe
	opened time.Time
	users  int
}

func (h *HubServer) use(ctx context.Context, hub infradriver.Node, podCIDRs []netip.Prefix) (_ []netip.Addr, release func(), _ error) {
	// A probe ends by itself, so an old one takes no new users.
	const fresh = 30 * time.Second
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.current == nil || h.current.users == 0 || time.Since(h.current.opened) > fresh {
		// Once it is open, it must outlast a first user that is cancelled.
		lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer context.AfterFunc(ctx, cancel)()
		probe, err := podprobe.Open(lasting, hub, podprobe.Serving(podCIDRs))
		if err != nil {
			return nil, nil, err
		}
		h.current = &sharedProbe{Probe: probe, opened: time.Now()}
	}
	shared := h.current
	shared.users++
	return shared.Addresses, func() {
		h.mutex.Lock()
		shared.users--
		last := shared.users == 0
		h.mutex.Unlock()
		if last {
			shared.Close()
		}
	}, nil
}
