package home

import (
	"os"
	"path/filepath"
	"strings"
)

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
