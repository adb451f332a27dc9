package home

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"github.com/slipway/slipway/internal/cluster/access"
)

// A reset leaves these files, since a backup of that cluster may yet be restored.
func (d Dir) revocations(uid string) string {
	return filepath.Join(string(d), "revocations", url.PathEscape(uid)+".json")
}

// Revocations returns those of a cluster that this machine knows of, for a restore when no master is left.
func (d Dir) Revocations(uid string) (known access.Revocations) {
	if data, err := os.ReadFile(d.revocations(uid)); err != nil || json.Unmarshal(data, &known) != nil {
		return nil
	}
	return known
}

// NoteRevocations adds to those.
func (d Dir) NoteRevocations(uid string, revoked access.Revocations) error {
	known := d.Revocations(uid)
	if maps.Equal(known, known.With(revoked)) {
		return nil
	}
	data, _ := json.Marshal(known.With(revoked)) // plain data always encodes
	if err := os.MkdirAll(filepath.Dir(d.revocations(uid)), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(d.revocations(uid), data, 0o600)
}
