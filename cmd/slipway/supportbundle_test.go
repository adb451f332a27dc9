package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyStatusPrintsAClusterfile(t *testing.T) {
	u := newUser(t)
	u.run(2, "list", "-o", "clusterfile")
	u.run(2, "status", "-o", "yaml")
	u.run(3, "status", "-o", "clusterfile")
}

func TestAFailedBundleLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "bundle")
	for _, outcome := range []error{nil, errors.New("cut off")} {
		err := writePrivately(path, func(w io.Writer) error {
			if outcome == nil {
				_, _ = io.WriteString(w, "whole")
			}
			return outcome
		})
		content, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(dir); !errors.Is(err, outcome) || string(content) != "whole" || len(entries) != 1 {
			t.Errorf("got %v, %q and %v", err, content, entries)
		}
	}
	u := newUser(t)
	u.fails(2, "is not a plain file", "support-bundle", "--cluster", "demo", "--to", dir)
	u.fails(2, "cannot write to the folder", "support-bundle", "--cluster", "demo", "--to", filepath.Join(dir, "absent", "bundle"))
}
