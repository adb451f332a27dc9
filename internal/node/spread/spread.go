// Package spread gets large files to many nodes while the operator sends each only once: nodes that
// have a file pass it on. A node takes a file only from one to which the operator has given a ticket,
// and keeps it only if its digest is right. It gets from the operator whatever no other node could give it.
package spread

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/netip"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/pkg/infradriver"
)

// Dir holds a node's copies, each under its SHA-256, for as long as others may need them.
const Dir = "/var/lib/slipway/spool"

const (
	// receives is how many files a node takes in at once. One SSH channel alone cannot fill a long link.
	receives = 4
	// sends is how many nodes one passes files to at once. With few, the holders multiply sooner.
	sends = 2
	// letDowns is after how many failed senders a node is taken to be out of the others' reach.
	letDowns = 2
)

// Path is where a node has its copy of a file.
func Path(file infradriver.File) string { return path.Join(Dir, file.SHA256) }

// Blob is a file that anyone may see, since it travels unencrypted. Its Path is not used.
type Blob struct {
	infradriver.File
	// Passed, which may be nil, is called if the file came from another node, and so was not opened.
	Passed func()
}

// Peer is a node that takes part.
type Peer struct {
	Node infradriver.Node
	// Listen is a free port at which the other nodes can reach this one. Without it, the node gets
	// all from the operator.
	Listen netip.AddrPort
	// Log hears why a file did not come from another node.
	Log func(string)

	// The Swarm's mutex guards these.
	sending int
	failed  []*Peer
	deaf    bool
}

// Swarm knows which nodes of a run have which files. The zero value works.
type Swarm struct {
	mutex sync.Mutex
	blobs map[string]*whereabouts
	// changed is closed, and replaced, whenever a transfer ends.
	changed chan struct{}
}

type whereabouts struct {
	holders  []*Peer
	underway int
}

// Delivery is one node's files on their way.
type Delivery struct {
	arrived map[string]chan struct{}
	ended   chan struct{}
	err     error
	cancel  context.CancelFunc
}

// Deliver starts to bring the blobs to a node, about in their order. Close the result.
func (s *Swarm) Deliver(ctx context.Context, to *Peer, blobs []Blob) *Delivery {
	d := &Delivery{arrived: map[string]chan struct{}{}, ended: make(chan struct{})}
	var distinct []Blob
	for _, blob := range blobs {
		if d.arrived[blob.SHA256] == nil {
			d.arrived[blob.SHA256], distinct = make(chan struct{}), append(distinct, blob)
		} else if blob.Passed != nil {
			blob.Passed()
		}
	}
	ctx, d.cancel = context.WithCancel(ctx)
	go func() {
		defer close(d.ended)
		door := &door{peer: to, blobs: distinct, secret: rand.Text()}
		defer door.close()
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(receives)
		for _, blob := range distinct {
			group.Go(func() error {
				err := s.fetch(groupCtx, door, blob)
				if err == nil {
					close(d.arrived[blob.SHA256])
				}
				return err
			})
		}
		d.err = group.Wait()
	}()
	return d
}

// Await returns once the file is at its [Path].
func (d *Delivery) Await(file infradriver.File) error {
	select {
	case <-d.arrived[file.SHA256]:
		return nil
	case <-d.ended:
		return d.err
	}
}

// Close gives up on what has not arrived, and returns once the node's port is free again.
func (d *Delivery) Close() {
	d.cancel()
	<-d.ended
}

func (s *Swarm) fetch(ctx context.Context, to *door, blob Blob) error {
	// Each attempt has another sender, so after letDowns of them the operator is chosen.
	for attempt := 0; ; attempt++ {
		from, err := s.choose(ctx, to.peer, blob)
		if err != nil {
			return err
		}
		if from == nil {
			upload := blob.File
			upload.Path, upload.Mode = Path(upload), cmp.Or(upload.Mode, 0o600)
			err := to.peer.Node.WriteFiles(ctx, upload)
			s.settle(blob, nil, to.peer, err, false)
			return err
		}
		err = to.open(ctx)
		deaf := err != nil
		if !deaf {
			err = send(ctx, from, to.peer, blob, to.ticket(blob, attempt))
		}
		if s.settle(blob, from, to.peer, err, deaf); err == nil {
			if blob.Passed != nil {
				blob.Passed()
			}
			return nil
		}
		if ctx.Err() == nil {
			to.peer.Log("no copy from another node: " + err.Error())
		}
	}
}

// choose waits for a node that can send the blob. It returns nil if the operator must.
func (s *Swarm) choose(ctx context.Context, to *Peer, blob Blob) (*Peer, error) {
	for ctx.Err() == nil {
		from, later := s.tryToChoose(to, blob)
		if later == nil {
			return from, nil
		}
		select {
		case <-ctx.Done():
		case <-later:
		}
	}
	return nil, context.Cause(ctx)
}

func (s *Swarm) tryToChoose(to *Peer, blob Blob) (from *Peer, later <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.blobs == nil {
		s.blobs, s.changed = map[string]*whereabouts{}, make(chan struct{})
	}
	if s.blobs[blob.SHA256] == nil {
		s.blobs[blob.SHA256] = &whereabouts{}
	}
	known := s.blobs[blob.SHA256]
	usable := slices.DeleteFunc(slices.Clone(known.holders), func(holder *Peer) bool { return slices.Contains(to.failed, holder) })
	switch {
	case !to.Listen.IsValid() || to.deaf || len(to.failed) >= letDowns || len(usable)+known.underway == 0:
	case len(usable) == 0:
		return nil, s.changed
	default:
		if from = slices.MinFunc(usable, func(a, b *Peer) int { return a.sending - b.sending }); from.sending >= sends {
			return nil, s.changed
		}
		from.sending++
	}
	known.underway++
	return from, nil
}

// settle notes how a transfer ended. deaf says that the receiver cannot listen.
func (s *Swarm) settle(blob Blob, from, to *Peer, err error, deaf bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	known := s.blobs[blob.SHA256]
	if known.underway--; err == nil {
		known.holders = append(known.holders, to)
	}
	if from != nil {
		if from.sending--; err != nil && !slices.Contains(to.failed, from) {
			to.failed, to.deaf = append(to.failed, from), to.deaf || deaf
		}
	}
	close(s.changed)
	s.changed = make(chan struct{})
}
