package backup

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOnlyAClustersOldestUpgradeBackupsGo(t *testing.T) {
	dir, day := t.TempDir(), func(n int) time.Time { return time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC) }
	// The versions do not sort as the times do, and the latest has been made with a slow clock.
	latest := UpgradeStem("shop", "v1.40.0", day(1)) + ".tar.gz.age"
	stay := []string{latest, "shop.tar.gz", UpgradeStem("shop-v1", "v1.31.0", day(1)) + ".tar.gz"}
	all := slices.Clone(stay)
	for n := 2; n < 9; n++ {
		name := UpgradeStem("shop", fmt.Sprintf("v1.34.%d", 14-n), day(n)) + ".tar.gz"
		if all = append(all, name); n > 4 {
			stay = append(stay, name)
		}
	}
	for _, name := range all {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	err := PruneUpgrades(filepath.Join(dir, latest), "shop")
	left, _ := fs.Glob(os.DirFS(dir), "*")
	if slices.Sort(stay); err != nil || !slices.Equal(left, stay) {
		t.Errorf("%q are left: %v", left, err)
	}
}
