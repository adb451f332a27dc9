package backupfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
)

// Source is a master from which a backup can be taken.
type Source struct {
	Name string
	// Current says that its etcd has all that a majority has agreed on, or is external.
	Current bool
	// Revision is the one that its etcd claims, if that answers.
	Revision int64
	// Read returns all but etcd's snapshot, which it writes to w unless etcd is external.
	Read func(ctx context.Context, w io.Writer) (Contents, error)
}

// candidate is what a source gave, once that is checked.
type candidate struct {
	Contents
	data     data
	from     Source
	snapshot *spool
}

func (c *candidate) discard() {
	if c != nil {
		c.snapshot.discard()
	}
}

// choose takes the first sound snapshot of a current source. With none, it takes the latest sound one of the others.
func (t *Target) choose(ctx context.Context, sources []Source, warn func(string)) (best *candidate, _ error) {
	// A member that has founded a cluster of its own is current too, but far behind.
	sources = slices.SortedStableFunc(slices.Values(sources), func(a, b Source) int {
		if a.Current == b.Current {
			return cmp.Compare(b.Revision, a.Revision)
		} else if a.Current {
			return -1
		}
		return 1
	})
	var failures []error
	for i, source := range sources {
		next, err := t.fetch(ctx, source, i)
		if ctx.Err() != nil {
			best.discard()
			next.discard()
			return nil, context.Cause(ctx)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", source.Name, err))
			continue
		}
		if best == nil || next.data.revision > best.data.revision {
			best, next = next, best
		}
		if next.discard(); source.Current {
			break
		}
	}
	if best == nil {
		return nil, errors.Join(append([]error{fmt.Errorf("no master gave a sound backup, so %s is as it was", t.path)}, failures...)...)
	}
	for _, failure := range failures {
		warn("the backup is from " + best.from.Name + ", and not from " + failure.Error())
	}
	if !best.from.Current {
		warn("the snapshot is from " + best.from.Name + " alone, whose etcd has no majority, and may lack the latest writes")
	}
	return best, nil
}

func (t *Target) fetch(ctx context.Context, source Source, turn int) (*candidate, error) {
	snapshot, err := newSpool(filepath.Dir(t.path), t.cluster.Name+".snapshot-"+strconv.Itoa(turn))
	if err != nil {
		return nil, err
	}
	got := &candidate{from: source, snapshot: snapshot}
	if got.Contents, err = source.Read(ctx, snapshot); err == nil && !got.ExternalEtcd {
		got.data, err = snapshot.check(t.cluster.UID, got.Encryption)
	}
	if err != nil {
		got.discard()
		return nil, err
	}
	// The record says what has run in the cluster, so the one from the same moment as the data is best.
	if stored := got.data.record; stored != nil && len(stored.Images) > 0 {
		got.Record = stored
	}
	return got, nil
}
