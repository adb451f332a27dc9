package spread

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway/slipway/pkg/infradriver"
)

// network is fake hosts, whose transfers take a random time.
type network struct {
	mutex   sync.Mutex
	random  *rand.Rand
	hosts   map[string]*host
	uploads int
}

type host struct {
	*network
	files map[string]bool
	// walled takes no connections, mute makes none, deaf cannot listen, and lost cannot be uploaded to.
	walled, mute, deaf, lost bool
	listening                bool
	sending, mostSending     int
}

func (n *network) locked(do func()) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	do()
}

func (n *network) delay() {
	var length time.Duration
	n.locked(func() { length = time.Duration(n.random.Int64N(int64(time.Second))) })
	time.Sleep(length)
}

func (h *host) WriteFiles(_ context.Context, files ...infradriver.File) error {
	if h.delay(); h.lost {
		return errors.New("the connection is lost")
	}
	h.locked(func() { h.files[files[0].Path], h.uploads = true, h.uploads+1 })
	return nil
}

func (h *host) Run(_ context.Context, cmd infradriver.Command) (err error) {
	if strings.HasPrefix(cmd.String(), "listen-for-files") {
		if h.deaf {
			return errors.New("the port is taken")
		}
		h.locked(func() { h.listening = true })
		defer h.locked(func() { h.listening = false })
		fmt.Fprintln(cmd.Stdout, "listening")
		_, err = io.Copy(io.Discard, cmd.Stdin)
		return err
	}
	to, file := h.hosts[cmd.Argv[len(cmd.Argv)-3]], cmd.Argv[len(cmd.Argv)-1]
	h.locked(func() { h.sending, h.mostSending = h.sending+1, max(h.mostSending, h.sending+1) })
	h.delay()
	h.locked(func() {
		if h.sending--; h.mute || to.walled || !to.listening || !h.files[file] {
			err = errors.New("not sent")
		} else {
			to.files[file] = true
		}
	})
	return err
}

func TestEveryHostGetsEveryFile(t *testing.T) {
	const hosts, files = 30, 12
	var blobs []Blob
	for i := range files {
		blobs = append(blobs, Blob{File: infradriver.NewFile("", 0, []byte{byte(i)})})
	}
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			lab, faulty := &network{random: rand.New(rand.NewPCG(seed, 0)), hosts: map[string]*host{}}, seed%2 == 1
			for i := range hosts {
				fault := func() bool { return faulty && lab.random.IntN(8) == 0 }
				lab.hosts[fmt.Sprint("192.0.2.", i)] = &host{network: lab, files: map[string]bool{}, walled: fault(), mute: fault(), deaf: fault(), lost: fault()}
			}
			var swarm Swarm
			var installing sync.WaitGroup
			for address, each := range lab.hosts {
				installing.Go(func() {
					peer := &Peer{Node: each, Listen: netip.AddrPortFrom(netip.MustParseAddr(address), 1), Log: func(string) {}}
					delivery := swarm.Deliver(t.Context(), peer, slices.Concat(blobs, blobs[:1]))
					defer delivery.Close()
					for _, blob := range blobs {
						err := delivery.Await(blob.File)
						lab.locked(func() {
							if (err != nil && !each.lost) || (err == nil && !each.files[Path(blob.File)]) {
								t.Errorf("seed %d: %s lacks a file: %v", seed, address, err)
							}
						})
					}
				})
			}
			installing.Wait()
			for address, each := range lab.hosts {
				if each.listening || each.mostSending > sends {
					t.Errorf("seed %d: %s still listens (%v), or sent %d files at once", seed, address, each.listening, each.mostSending)
				}
			}
			if !faulty && lab.uploads != files {
				t.Errorf("seed %d: the operator sent %d files, want each of %d once", seed, lab.uploads, files)
			}
		})
	}
}
