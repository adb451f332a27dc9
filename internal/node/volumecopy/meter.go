package volumecopy

// Meter counts a stream whose length is known only roughly.
type Meter struct {
	done, estimate int64
	report         func(done, total int64)
}

// NewMeter returns one that reports each MiB.
func NewMeter(estimate int64, report func(done, total int64)) *Meter {
	return &Meter{estimate: estimate, report: report}
}

func (m *Meter) Write(p []byte) (int, error) {
	before := m.done
	if m.done += int64(len(p)); m.done>>20 != before>>20 {
		m.report(m.done, max(m.estimate, m.done+1))
	}
	return len(p), nil
}

// End reports the true length, of a stream that has had a report.
func (m *Meter) End() {
	if m.done>>20 > 0 {
		m.report(m.done, m.done)
	}
}
