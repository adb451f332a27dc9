// Package support collects what explains a cluster's troubles into one archive, without secrets.
package support

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	format = 1
	// maxLog is how much of the end of each log is kept. maxTotal bounds all files, before compression.
	maxLog   = 1 << 20
	maxTotal = 256 << 20
)

var errFull = errors.New("the bundle has reached its limit of 256 MiB")

// Gap is something that could not be collected.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Manifest is the bundle's manifest.json.
type Manifest struct {
	Format  int       `json:"format"`
	Cluster string    `json:"cluster"`
	Created time.Time `json:"created"`
	Files   []string  `json:"files"`
	Missing []Gap     `json:"missing"`
}

// Bundle writes a tar.gz. All that goes in is scrubbed. It is safe for concurrent use.
type Bundle struct {
	scrubber *Scrubber

	mutex    sync.Mutex
	zip      *gzip.Writer
	tar      *tar.Writer
	room     int
	manifest Manifest
	err      error
}

// New starts a bundle.
func New(w io.Writer, cluster string, scrubber *Scrubber) *Bundle {
	zip := gzip.NewWriter(w)
	return &Bundle{
		scrubber: scrubber, zip: zip, tar: tar.NewWriter(zip), room: maxTotal,
		manifest: Manifest{Format: format, Cluster: cluster, Created: time.Now().UTC().Truncate(time.Second), Files: []string{}, Missing: []Gap{}},
	}
}

// Add adds a file.
func (b *Bundle) Add(name, text string) {
	text = b.scrubber.Scrub(text)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(text) > b.room {
		b.manifest.Missing = append(b.manifest.Missing, Gap{name, errFull.Error()})
		return
	}
	b.room -= len(text)
	b.manifest.Files = append(b.manifest.Files, name)
	b.write(name, text)
}

// AddJSON adds a value as a file.
func AddJSON[T any](b *Bundle, name string, value T) {
	if text, err := encode(value); err != nil {
		b.Miss(name, err)
	} else {
		b.Add(name, text)
	}
}

// encode leaves <, > and & as they are, so that the scrubber knows the values that have them.
func encode[T any](value T) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.String(), err
}

// Miss notes what could not be collected.
func (b *Bundle) Miss(what string, why error) {
	gap := Gap{what, b.scrubber.Scrub(why.Error())}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.manifest.Missing = append(b.manifest.Missing, gap)
}

func (b *Bundle) write(name, text string) {
	if b.err == nil {
		// Names come from nodes, and must not lead out of the folder.
		name = b.manifest.Cluster + "-support" + path.Clean("/"+name)
		b.err = b.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(text)), ModTime: b.manifest.Created})
	}
	if b.err == nil {
		_, b.err = io.WriteString(b.tar, text)
	}
}

// Close adds the manifest, ends the archive, and reports the first write that failed.
func (b *Bundle) Close() (Manifest, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	slices.Sort(b.manifest.Files)
	slices.SortStableFunc(b.manifest.Missing, func(x, y Gap) int { return cmp.Compare(x.What, y.What) })
	text, err := encode(b.manifest)
	b.write("manifest.json", text)
	return b.manifest, cmp.Or(err, b.err, b.tar.Close(), b.zip.Close())
}

// tail keeps the end of what is written to it.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	if t.kept = append(t.kept, data...); len(t.kept) > 2*maxLog {
		t.trim()
	}
	return len(data), nil
}

func (t *tail) trim() {
	if excess := len(t.kept) - maxLog; excess > 0 {
		t.kept, t.cut = slices.Delete(t.kept, 0, excess), true
	}
}

// String has whole lines only, since half a secret would not be recognised.
func (t *tail) String() string {
	if t.trim(); !t.cut {
		return string(t.kept)
	}
	_, whole, _ := bytes.Cut(t.kept, []byte("\n"))
	return "(earlier lines are left out)\n" + string(whole)
}
