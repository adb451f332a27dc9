package home

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFindPrefersTheCallerAndThenTheEnvironment(t *testing.T) {
	t.Setenv("SLIPWAY_HOME", "from-env")
	if given, unset := Find("given"), Find(""); given != "given" || unset != "from-env" {
		t.Errorf("got %s and %s", given, unset)
	}
	t.Setenv("SLIPWAY_HOME", "")
	if dir := string(Find("")); filepath.Base(dir) != "slipway" {
		t.Errorf("the default is %s", dir)
	}
}

func TestANoteLastsUntilRemoved(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "new"))
	want := func(cluster string, paths ...string) {
		t.Helper()
		note, err := dir.ReadNote(cluster)
		check(t, err)
		if !slices.Equal(note.Kubeconfigs, paths) {
			t.Errorf("%s has %q, want %q", cluster, note.Kubeconfigs, paths)
		}
	}
	want("demo")
	check(t, dir.WriteNote("demo", Note{Kubeconfigs: []string{"b", "a"}}))
	want("demo", "b", "a")
	want("other")
	check(t, dir.RemoveNote("demo"))
	check(t, dir.RemoveNote("demo"))
	want("demo")
}

func TestADamagedNoteIsEmptyAndANewerOneRefused(t *testing.T) {
	dir := Dir(t.TempDir())
	check(t, dir.WriteNote("demo", Note{}))
	for content, refused := range map[string]bool{
		"":                                      false,
		`{"format": 1, "kubeconfigs": ["a"`:     false,
		`{"format": 1, "kubeconfigs": ["a",1]}`: false,
		`{"format": 2}`:                         true,
		`{"kubeconfigs": {}, "format": 2}`:      true,
	} {
		check(t, os.WriteFile(dir.note("demo"), []byte(content), 0o600))
		note, err := dir.ReadNote("demo")
		if len(note.Kubeconfigs) > 0 || (err != nil) != refused || refused && !strings.Contains(err.Error(), "newer Slipway") {
			t.Errorf("%s: got %v, %v", content, note, err)
		}
	}
}
