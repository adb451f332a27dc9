// Package home lays out the operator's own folder. Apart from the image store, nothing in it is
// needed to manage a cluster.
package home

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"github.com/moby/sys/atomicwriter"

	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
)

// Dir is the path of the folder.
type Dir string

// Find returns path if it is set, else $SLIPWAY_HOME, else a folder under the user's data folder.
func Find(path string) Dir {
	return Dir(cmp.Or(path, os.Getenv("SLIPWAY_HOME"), filepath.Join(xdg.DataHome, "slipway")))
}

// Images is the folder of the image store.
func (d Dir) Images() string { return filepath.Join(string(d), "images") }

// Cache is the folder for what can be worked out again.
func (d Dir) Cache() string { return filepath.Join(string(d), "cache") }

// Logs is the folder of the runs' logs.
func (d Dir) Logs() string { return filepath.Join(string(d), "logs") }

// Backups is the folder of the backups that upgrades make.
func (d Dir) Backups() string { return filepath.Join(string(d), "backups") }

// KnownHosts is the file of the SSH hosts' keys.
func (d Dir) KnownHosts() string { return filepath.Join(string(d), "known_hosts") }

// Lock is the file that a changing command locks for a cluster.
func (d Dir) Lock(cluster string) string { return filepath.Join(string(d), "locks", cluster) }

func (d Dir) note(cluster string) string {
	return filepath.Join(string(d), "clusters", cluster+".json")
}

const noteFormat = 1

// Note is what this machine remembers about a cluster, for convenience.
type Note struct {
	Format int `json:"format"`
	// Kubeconfigs are the files that were given the cluster's context, the latest first.
	Kubeconfigs []string `json:"kubeconfigs"`
	// Clusterfile is the one last applied, less its secrets, if the cluster has SSH hosts. No
	// engine knows where those are.
	Clusterfile string `json:"clusterfile,omitempty"`
	// Base is the base image that the cluster had after the last apply that ended well.
	Base string `json:"base,omitempty"`
	// Twin says that rehearse has made the cluster, and so may remove it.
	Twin bool `json:"twin,omitempty"`
	// Seen has, for each Clusterfile by its path, the revisions of the cluster that it was applied as.
	Seen map[string]history.Seen `json:"seen,omitempty"`
	// Record is the cluster's, saved by a reset before it wipes the masters, in case it must be run again.
	Record json.RawMessage `json:"record,omitempty"`
	// Deletable has the folders of the volumes that this reset may delete, and PendingHooks what it must still run.
	Deletable    []string              `json:"deletable,omitempty"`
	PendingHooks []records.PendingHook `json:"pendingHooks,omitempty"`
}

// ReadNote returns an empty Note for a cluster that has none, or a damaged one.
func (d Dir) ReadNote(cluster string) (Note, error) {
	data, err := os.ReadFile(d.note(cluster))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Note{}, err
	}
	var note Note
	if decoded := json.Unmarshal(data, &note) == nil; note.Format > noteFormat {
		return Note{}, fmt.Errorf("%s has format %d, which needs a newer Slipway", d.note(cluster), note.Format)
	} else if !decoded {
		return Note{}, nil
	}
	return note, nil
}

// WriteNote replaces the cluster's note.
func (d Dir) WriteNote(cluster string, note Note) error {
	note.Format = noteFormat
	data, err := json.MarshalIndent(note, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(d.note(cluster)), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(d.note(cluster), data, 0o600)
}

// Clusters names every cluster that has a note, whatever its driver.
func (d Dir) Clusters() []string {
	entries, _ := os.ReadDir(filepath.Dir(d.note(""))) // no folder, no notes
	var names []string
	for _, entry := range entries {
		if name, isNote := strings.CutSuffix(entry.Name(), ".json"); isNote {
			names = append(names, name)
		}
	}
	return names
}

// Noted names those whose note has a Clusterfile.
func (d Dir) Noted() []string {
	return slices.DeleteFunc(d.Clusters(), func(name string) bool {
		note, err := d.ReadNote(name)
		return err == nil && note.Clusterfile == ""
	})
}

// RemoveNote forgets a cluster.
func (d Dir) RemoveNote(cluster string) error {
	if err := os.Remove(d.note(cluster)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
