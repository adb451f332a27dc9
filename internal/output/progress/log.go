package progress

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/slipway/slipway/pkg/processor"
)

const (
	logFormat = 1
	keptLogs  = 50
	// nameTime has a fixed width, so that names sort by age.
	nameTime = "20060102T150405.000000Z"
	lineTime = "2006-01-02T15:04:05.000Z07:00"
)

// Log is the full record of one run. Each event is written at once, so a killed run loses none.
type Log struct {
	mu     sync.Mutex
	file   *os.File
	closed bool
	err    error
}

// OpenLog starts a new log in dir, which it makes if need be, and removes the
// cluster's logs beyond the newest 50.
func OpenLog(dir, cluster, verb string) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder for logs: %w", err)
	}
	now := time.Now()
	prefix := url.QueryEscape(cluster) + "_"
	word := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(verb), "-")
	file, err := os.CreateTemp(dir, prefix+now.UTC().Format(nameTime)+"_"+word+"_*.log")
	if err != nil {
		return nil, fmt.Errorf("create the log: %w", err)
	}
	_, err = fmt.Fprintf(file, "%s %s: log format %d: %s of cluster %q\n", now.Format(lineTime), operator, logFormat, printable(verb), cluster)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("write the log: %w", err), file.Close(), os.Remove(file.Name()))
	}
	pruneLogs(dir, prefix, filepath.Base(file.Name()))
	return &Log{file: file}, nil
}

// pruneLogs spares current by name, since a clock that was set back makes it look old.
// What cannot be removed now is tried again by the next run.
func pruneLogs(dir, prefix, current string) {
	ours := regexp.MustCompile(`^` + regexp.QuoteMeta(prefix) + `\d{8}T\d{6}\.\d{6}Z_[a-z0-9-]*_\d+\.log$`)
	entries, _ := os.ReadDir(dir)
	var earlier []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && entry.Name() != current && ours.MatchString(entry.Name()) {
			earlier = append(earlier, entry.Name())
		}
	}
	for _, name := range earlier[:max(len(earlier)-(keptLogs-1), 0)] {
		_ = os.Remove(filepath.Join(dir, name))
	}
}

// Handle records one event. It is safe for concurrent use, and does nothing after Close.
func (l *Log) Handle(e processor.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	switch e.Kind {
	case processor.EventBytes:
		e.Message += fmt.Sprintf(": %d/%d", e.Done, e.Total)
	case processor.EventPlan:
		e.Message = strings.Join(Plan(e.Changes), "\n")
	}
	head := e.Time.Format(lineTime) + " " + origin(e) + printable(string(e.Kind))
	text := cmp.Or(strings.Join(prefixed(head+": ", e.Message), "\n"), head) + "\n"

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if _, err := l.file.WriteString(text); err != nil && l.err == nil {
		l.err = err
	}
}

// Path names the log's file.
func (l *Log) Path() string { return l.file.Name() }

// Close closes the file and reports the first write that failed. It may be called more than once.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.closed = true
		l.err = errors.Join(l.err, l.file.Close())
	}
	return l.err
}
