package volumecopy

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/drivers/infratest"
)

// newHere runs the scripts on this machine, in the test's own folders. It has no systemd, and no pods to pause.
func newHere(t *testing.T) infratest.Here {
	bin := t.TempDir()
	const systemdRun = "#!/bin/sh\nshift 3\n\"$@\" >/dev/null 2>&1 &\n"
	must(t, os.WriteFile(filepath.Join(bin, "systemd-run"), []byte(systemdRun), 0o755))
	must(t, os.WriteFile(filepath.Join(bin, "sync"), []byte("#!/bin/sh\n"), 0o755))
	return infratest.Here{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, line string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", line)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

const (
	// The large file keeps the first pass at work until the stream is read.
	sample = `mkdir -p 'db/a b/deep' db/old/sub db/turns ./-wal; cd db
		head -c 3000000 /dev/urandom >'a b/large'; echo one >row; echo gone >gone; echo x >turns/inner; echo y >becomes
		echo kept >old/sub/file; ln old/sub/file linked; ln -s /nowhere dangling; mkfifo pipe; echo z >"$(printf 'new\nline')"
		truncate -s 1G sparse; echo end >>sparse; chmod 2750 'a b'; chmod 400 row; touch -d 2020-01-02 'a b/deep'; echo w >../-wal/log`
	changes = `cd db; chmod 600 row; echo two >row; rm gone; mv old moved; rm -r turns; ln -s /etc turns; rm becomes; mkdir becomes; echo new >becomes/file
		echo upload >'a b/new'`
	listing = `find db ./-wal \( -type d -printf '%p %m %U:%G %T@\n' -o -printf '%p %y %m %U:%G %s %n %T@ %l\n' \) | sort
		find db ./-wal -type f -size -5M -exec sha256sum {} + | sort; tail -c 4 db/sparse; [ "$(du -k db/sparse | cut -f1)" -lt 1024 ]`
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestACopyIsOfOneInstant(t *testing.T) {
	node := newHere(t)
	from, to := Disk{node, t.TempDir()}, Disk{node, t.TempDir()}
	shell(t, from.Dir, sample)
	// Younger files are copied twice anyway.
	time.Sleep(3100 * time.Millisecond)

	var stream bytes.Buffer
	folders, change := []string{"-wal", "db", "deleted"}, sync.OnceFunc(func() { shell(t, from.Dir, changes) })
	must(t, from.Copy(t.Context(), folders, writerFunc(func(p []byte) (int, error) {
		if stream.Len() > 1<<20 {
			change()
		}
		return stream.Write(p)
	})))
	if stream.Len() > 4<<20 {
		t.Errorf("the stream has %d bytes, so it has the holes, or a quiet file twice", stream.Len())
	}

	shell(t, to.Dir, "mkdir db; echo later >db/row")
	_, err := to.Prepare(t.Context())
	must(t, err)
	must(t, to.Unpack(t.Context(), folders, bytes.NewReader(stream.Bytes())))
	if got := shell(t, to.Dir, "cat db/row"); got != "later\n" {
		t.Errorf("unpacking has touched the volume: %q", got)
	}
	aside, err := to.Place(t.Context(), time.Now())
	must(t, err)
	if got, want := shell(t, to.Dir, listing), shell(t, from.Dir, listing); got != want || !strings.Contains(got, "db/moved/sub/file f") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if len(aside) != 1 || shell(t, aside[0], "cat row") != "later\n" {
		t.Errorf("the earlier data is in %q", aside)
	}
	if sets, err := to.Sets(t.Context()); err != nil || len(sets) != 2 || sets[1].Folders[0] != "db" || sets[1].Bytes < 3e6 {
		t.Errorf("the next backup would take %+v: %v", sets, err)
	}

	_, err = to.Prepare(t.Context())
	must(t, err)
	if to.Unpack(t.Context(), folders, bytes.NewReader(stream.Bytes()[:2<<20])) == nil {
		t.Error("half a stream was unpacked")
	}
}

func TestVolumesThatShareAPodAreOneSet(t *testing.T) {
	var sets []Set
	for _, each := range [][]string{{"a", "1"}, {"b", "2"}, {"c"}, {"d", "1", "2"}, {"e", "3"}} {
		sets = join(sets, Set{Folders: each[:1], Bytes: 1, pods: each[1:]})
	}
	var got []string
	for _, set := range sets {
		got = append(got, fmt.Sprint(slices.Sorted(slices.Values(set.Folders)), set.Bytes))
	}
	if want := []string{"[c] 1", "[a b d] 3", "[e] 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
