package main

import (
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const baseDefaults = "(default base: the cluster's own, else the newest in the store, else " + clusterfile.DefaultImage + ")"

// baseFor is the base of a cluster that names none, for a command that does not look at the cluster.
func baseFor(cluster string) (string, error) {
	dir := home.Find("")
	if note, err := dir.ReadNote(cluster); err != nil || note.Base != "" {
		return note.Base, err
	}
	return base.Default(dir.Images())
}
