package backup

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// keptUpgrades is how many of the backups that upgrades make are kept for each cluster.
const keptUpgrades = 5

// UpgradeStem names the backup before an upgrade from a version.
func UpgradeStem(cluster, version string, now time.Time) string {
	return cluster + "-" + version + "-" + now.UTC().Format("20060102T150405Z")
}

// PruneUpgrades removes the oldest of the cluster's backups that upgrades have left beside latest.
func PruneUpgrades(latest, cluster string) error {
	entries, err := os.ReadDir(filepath.Dir(latest))
	// A cluster's name has no dot, so the version tells where it ends.
	own := regexp.MustCompile(`^` + regexp.QuoteMeta(cluster) + `-v?\d+\.\d+\.\d+[^/]*-(\d{8}T\d{6}Z)\.tar\.gz(\.age)?$`)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !own.MatchString(e.Name()) || e.Name() == filepath.Base(latest) })
	slices.SortFunc(entries, func(a, b os.DirEntry) int {
		return strings.Compare(own.FindStringSubmatch(b.Name())[1], own.FindStringSubmatch(a.Name())[1])
	})
	for _, old := range entries[min(keptUpgrades-1, len(entries)):] {
		err = errors.Join(err, os.Remove(filepath.Join(filepath.Dir(latest), old.Name())))
	}
	return err
}
