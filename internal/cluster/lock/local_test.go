package lock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLocalAdmitsOneRunPerCluster(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "locks")
	unlock, err := Local(filepath.Join(dir, "demo"))
	check(t, err)

	_, err = Local(filepath.Join(dir, "demo"))
	if held, ok := errors.AsType[*HeldError](err); !ok || !strings.Contains(held.Error(), fmt.Sprint("process ", os.Getpid())) {
		t.Errorf("a second run got %v, want the holder's name", err)
	}
	unlockOther, err := Local(filepath.Join(dir, "other"))
	check(t, err)
	unlockOther()

	unlock()
	unlock, err = Local(filepath.Join(dir, "demo"))
	check(t, err)
	unlock()
}

func TestLocalIgnoresWhatAKilledRunLeft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "demo")
	check(t, os.WriteFile(path+".lock", nil, 0o600))
	check(t, os.WriteFile(path+".holder", []byte("a killed run"), 0o600))
	unlock, err := Local(path)
	check(t, err)
	unlock()
}
