package run

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
)

// Bases gives the cluster's base image for each architecture, unpacked on first use.
type Bases struct {
	options BaseOptions

	store   *image.Store
	summary image.Summary
	// spelling is the base's name in the Clusterfile.
	spelling string
	// outline stands for a base that is still to be fetched.
	outline    *base.Base
	outlined   sync.Once
	outlineErr error

	mutex  sync.Mutex
	byArch map[string]*base.Base
}

// BaseOptions says where bases come from.
type BaseOptions struct {
	StoreDir, CacheDir string
	// ReadOnly writes nothing to the store, and Offline fetches nothing.
	ReadOnly, Offline bool
}

// NewBases opens nothing yet.
func NewBases(options BaseOptions) *Bases {
	return &Bases{options: options, byArch: map[string]*base.Base{}}
}

// Choose finds the one base that names should hold.
func (b *Bases) Choose(names []string) (err error) {
	if b.store, err = image.Open(b.options.StoreDir); err != nil {
		return err
	}
	b.summary, b.outline = image.Summary{}, nil
	var problems Problems
	for _, name := range names {
		b.spelling = name
		switch summary, err := b.store.Stat(name); {
		case err != nil && !errors.Is(err, image.ErrNotFound):
			return err
		case b.summary.Name != "":
			problems.Addf("", "%s comes after the base image %s: a cluster has exactly one", name, b.summary.Name)
		case err != nil:
			problems.Add("", b.outlineMissing(name))
		default:
			b.summary = summary
		}
	}
	return problems.Err()
}

// Summary describes the chosen image.
func (b *Bases) Summary() image.Summary { return b.summary }

// Any returns the base for the likeliest architecture. Versions are the same in all.
func (b *Bases) Any(ctx context.Context, task *Task) (*base.Base, error) {
	if b.outline != nil {
		b.outlined.Do(func() {
			b.outlineErr = task.Cluster().overlay(ctx, task, b.outline.Payload, b.outline.Versions.Kubernetes)
		})
		return b.outline, b.outlineErr
	}
	return b.For(ctx, task, likeliest(b.summary))
}

// For returns the base for an architecture, with the patches and Configs over it.
func (b *Bases) For(ctx context.Context, task *Task, arch string) (*base.Base, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if loaded := b.byArch[arch]; loaded != nil {
		return loaded, nil
	}
	payload, err := b.options.open(ctx, task, b.store, b.summary.Name, arch)
	if err != nil {
		return nil, err
	}
	if err := task.Cluster().overlay(ctx, task, payload, payload.Labels[image.LabelVersionPrefix+"kubernetes"]); err != nil {
		_ = payload.Close() // only a read lock is at stake
		return nil, err
	}
	loaded, err := base.Read(payload)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("image %s: %w", b.summary.Name, err), payload.Close())
	}
	b.byArch[arch] = loaded
	return loaded, nil
}

// Close lets the store collect the images again.
func (b *Bases) Close() {
	for _, loaded := range b.byArch {
		_ = loaded.Close() // only a read lock is at stake
	}
}
