package progress

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway/slipway/pkg/processor"
)

func openLog(t *testing.T, dir, cluster, verb string) *Log {
	t.Helper()
	l, err := OpenLog(dir, cluster, verb)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l
}

func TestLogHoldsEveryEventBeforeItIsClosed(t *testing.T) {
	l := openLog(t, filepath.Join(t.TempDir(), "logs"), "demo", "apply")
	l.Handle(event(1, processor.EventStarted, "", "Check", ""))
	l.Handle(transfer(2, "w0", "images", 5, 9))
	l.Handle(event(3, processor.EventFailed, "w0", "JoinNodes", "exit 1\n\x1b[31mno"))

	data, err := os.ReadFile(l.Path())
	if err != nil {
		t.Fatal(err)
	}
	header, body, _ := strings.Cut(string(data), "\n")
	if !strings.HasSuffix(header, `slipway: log format 1: apply of cluster "demo"`) {
		t.Errorf("header is %q", header)
	}
	want := `2030-01-02T03:04:01.000Z slipway: Check: started
2030-01-02T03:04:02.000Z w0: Bootstrap: bytes: images: 5/9
2030-01-02T03:04:03.000Z w0: JoinNodes: failed: exit 1
2030-01-02T03:04:03.000Z w0: JoinNodes: failed: \x1b[31mno
`
	if diff := cmp.Diff(want, body); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(l.Path()); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("file: %v, %v", info, err)
	}
}

func TestOnlyTheClustersOldLogsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	var want, ours []string
	for _, name := range []string{"notes.txt", "demo_old.log", "demo_20200101T000000.000000Z_apply_1.log.saved"} {
		want = append(want, filepath.Join(dir, name))
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, cluster := range []string{"demo-2", "my-demo", "", "../demo", "*"} {
		want = append(want, openLog(t, dir, cluster, "certs renew/*").Path())
	}
	for i := range keptLogs + 5 {
		ours = append(ours, openLog(t, dir, "demo", []string{"reset", "apply"}[i%2]).Path())
	}
	want = append(want, ours[5:]...)
	slices.Sort(want)

	got, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
