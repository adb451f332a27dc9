package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Store has the record during a run. Nothing else changes it. It writes every copy, but for
// the one that Bootstrap installs among a master's files.
type Store struct {
	// writing lets one change at a time reach the copies.
	writing sync.Mutex
	current atomic.Pointer[Record]
}

// Copies are the places that keep the record.
type Copies struct {
	API Secrets
	// Masters are those that can be written to, by their labels.
	Masters map[string]infradriver.Node
	// Warn is told of a master that has missed a change.
	Warn func(message string)
}

// Begin sets the record that the run starts from, which may be nil. It writes nothing.
func (s *Store) Begin(record *Record) { s.current.Store(record) }

// Current returns the record with all changes so far. Other tasks read it too, so it must not be altered.
func (s *Store) Current() *Record { return s.current.Load() }

// Update stores the next generation, unless change leaves the record as it is.
func (s *Store) Update(ctx context.Context, copies Copies, change func(*Record)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	before := s.Current()
	next, err := Decode(before.Encode())
	if err != nil {
		return err
	}
	change(next)
	if next.Follow(before); next.Generation == before.Generation {
		return nil
	}
	if err := next.toSecret(ctx, copies.API); err != nil {
		return err
	}
	s.current.Store(next)
	var masters sync.WaitGroup
	for label, master := range copies.Masters {
		masters.Go(func() {
			if err := s.WriteTo(ctx, master); err != nil {
				copies.Warn(label + " keeps an older copy of the record until the next apply: " + err.Error())
			}
		})
	}
	masters.Wait()
	return nil
}

// WriteTo writes one master's copy.
func (s *Store) WriteTo(ctx context.Context, master infradriver.Node) error {
	return master.WriteFiles(ctx, infradriver.NewFile(install.RecordPath, 0o600, s.Current().Encode()))
}

// Publish writes the API's copy.
func (s *Store) Publish(ctx context.Context, api Secrets) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.Current().toSecret(ctx, api)
}

// IsPublished reports whether the API's copy is the current one.
func (s *Store) IsPublished(ctx context.Context, api Secrets) (bool, error) {
	stored, err := FromSecret(ctx, api)
	if errors.Is(err, ErrDamaged) {
		return false, nil
	}
	return stored != nil && bytes.Equal(stored.Encode(), s.Current().Encode()), err
}

// CatchUp takes the API's copy if that is newer, as it may be in a run that began while the API was down.
func (s *Store) CatchUp(ctx context.Context, api Secrets) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	stored, err := FromSecret(ctx, api)
	if s.current.Store(Newer(s.Current(), stored)); errors.Is(err, ErrDamaged) {
		return nil
	}
	return err
}

func (r *Record) toSecret(ctx context.Context, api Secrets) error {
	if err := api.SetSystemSecret(ctx, secretName, secretKey, r.Encode()); err != nil {
		return fmt.Errorf("store the cluster's record: %w", err)
	}
	return nil
}
