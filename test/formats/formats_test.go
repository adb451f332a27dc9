// Package formats_test opens what the release stored. Users have such files, so a failure
// here is a fault of the code: the files are never written again.
package formats_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

const format1, format2 = "../../testdata/format-1", "../../testdata/format-2"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t *testing.T, format, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(format, name))
	check(t, err)
	return content
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, wanted)
	}
}
