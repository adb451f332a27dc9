package download

import (
	"sync"
	"time"
)

const reportInterval = 200 * time.Millisecond

// Counter adds up what is written to it, and reports at intervals and at the end.
type Counter struct {
	Total int64
	// Report may be nil. Calls to it do not overlap.
	Report func(done, total int64)

	mu       sync.Mutex
	done     int64
	reported time.Time
}

func (c *Counter) Write(p []byte) (int, error) {
	c.add(int64(len(p)), 0)
	return len(p), nil
}

// Add counts bytes that were not written to it.
func (c *Counter) Add(done int64) { c.add(done, 0) }

func (c *Counter) add(done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done += done
	c.Total += total
	if c.Report != nil && done > 0 && (c.done == c.Total && total == 0 || time.Since(c.reported) >= reportInterval) {
		c.reported = time.Now()
		c.Report(c.done, c.Total)
	}
}

// fileMeter counts no byte of a file twice, and raises the total for one that is longer than was known.
type fileMeter struct {
	counter             *Counter
	size, done, counted int64
}

func (m *fileMeter) Write(p []byte) (int, error) {
	m.done += int64(len(p))
	gained, grown := max(m.done-m.counted, 0), max(m.done-m.size, 0)
	m.counted += gained
	m.size += grown
	m.counter.add(gained, grown)
	return len(p), nil
}
