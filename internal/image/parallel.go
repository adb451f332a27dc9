package image

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// maxWorkers bounds memory; beyond it the disk is the limit anyway.
	maxWorkers = 8
	// reportEvery is how many bytes pass between two reports of progress.
	reportEvery = 1 << 20
)

// inParallel runs one job for each size, largest first so that no core is left
// with a long one at the end. A job copies the bytes that it handles to its
// meter, which reports progress and fails once the work is cancelled.
func inParallel(ctx context.Context, sizes []int64, progress func(done, total int64), job func(i int, meter io.Writer) error) error {
	all := &tally{report: progress}
	order := make([]int, len(sizes))
	for i, size := range sizes {
		order[i] = i
		all.total += size
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	for _, i := range order {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			m := &meter{ctx: ctx, tally: all, left: sizes[i]}
			if err := job(i, m); err != nil {
				return err
			}
			all.add(m.left)
			return nil
		})
	}
	return group.Wait()
}

// StepProgress is the progress of one step of a task, whose own may be nil.
func StepProgress(task func(step string, done, total int64), step string) func(done, total int64) {
	return func(done, total int64) {
		if task != nil {
			task(step, done, total)
		}
	}
}

type tally struct {
	report                func(done, total int64)
	mu                    sync.Mutex
	done, reported, total int64
}

func (t *tally) add(n int64) {
	if t.report == nil || n == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done += n
	if t.done-t.reported >= reportEvery || t.done == t.total {
		t.reported = t.done
		t.report(t.done, t.total)
	}
}

// meter counts no more than its job's size, which may be an estimate.
type meter struct {
	ctx   context.Context
	tally *tally
	left  int64
}

func (m *meter) Write(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n := min(int64(len(p)), m.left)
	m.left -= n
	m.tally.add(n)
	return len(p), nil
}
