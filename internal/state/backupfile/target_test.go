package backupfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/etcd/etcdtest"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

var oneMore = etcdtest.Write{Key: "/registry/more", Value: []byte("data")}

func corrupt(t *testing.T) []byte {
	return etcdtest.Edited(installed(t), func(database []byte) { clear(database[2*etcdtest.PageSize:]) })
}

func TestAGoodBackupIsNotLost(t *testing.T) {
	contents := sample(false)
	holding := func(snapshot []byte) []byte { return packed(t, func(f pki.Files) { f[snapshotEntry] = snapshot }) }
	good, same := holding(installed(t)), serving(contents, installed(t))
	ofAnother := func(snapshot []byte) []byte {
		other := sampleRecord()
		other.UID = "77aa"
		return packed(t, func(f pki.Files) { f[recordEntry], f[snapshotEntry] = other.Encode(), snapshot })
	}
	cut := Source{Read: func(context.Context, io.Writer) (Contents, error) {
		return contents, errors.New("the connection was cut")
	}}
	for name, test := range map[string]struct {
		earlier []byte
		source  Source
		refusal string
	}{
		"the same data":        {good, same, ""},
		"later data":           {good, serving(contents, installed(t, oneMore)), ""},
		"over an empty file":   {nil, same, ""},
		"over half a backup":   {good[:len(good)/2], same, ""},
		"over a corrupt one":   {holding(corrupt(t)), same, ""},
		"over an emptied one":  {holding(emptied(t)), same, ""},
		"a failed transfer":    {good, cut, "the connection was cut"},
		"an empty cluster":     {good, serving(contents, emptied(t)), "empty cluster"},
		"a corrupt database":   {good, serving(contents, corrupt(t)), "corrupt"},
		"no snapshot":          {good, serving(sample(true), nil), "is not replaced"},
		"stale data":           {holding(installed(t, oneMore)), same, "holds later data"},
		"a cluster begun anew": {good, serving(contents, etcdtest.Snapshot(t, kubeSystem("second"), recordSecret(sampleRecord()), oneMore)), "started over"},
		"over another's":       {ofAnother(installed(t)), same, "backup of another cluster"},
		"over another's, hurt": {ofAnother(corrupt(t)), same, "backup of another cluster"},
		"over a newer format":  {replacing(manifestEntry, `"format": 1`, `"format": 3`), same, "needs a newer Slipway"},
		"over a newer record":  {packed(t, func(f pki.Files) { f[recordEntry] = []byte(`{"format": 3}`) }), same, "needs a newer Slipway"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "backup.tar.gz")
		must(0, os.WriteFile(path, test.earlier, 0o600))
		_, err := write(t, path, test.source)
		if (err == nil) != (test.refusal == "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, test.refusal)
		}
		if kept, left := bytes.Equal(must(os.ReadFile(path)), test.earlier), must(os.ReadDir(dir)); kept != (err != nil) || len(left) != 1 {
			t.Errorf("%s: the earlier file is kept: %v; the folder has %v", name, kept, left)
		}
	}
}

func TestTheBackupIsFromTheBestMaster(t *testing.T) {
	contents, older, newer := sample(false), installed(t), installed(t, oneMore)
	master := func(name string, current bool, revision int64, snapshot []byte) Source {
		source := serving(contents, snapshot)
		source.Name, source.Current, source.Revision = name, current, revision
		return source
	}
	for name, test := range map[string]struct {
		sources []Source
		want    []byte
		warning string
	}{
		"a current one":       {[]Source{master("a", false, 9, newer), master("b", true, 3, older)}, older, ""},
		"the furthest":        {[]Source{master("a", true, 3, older), master("b", true, 4, newer)}, newer, ""},
		"past a corrupt one":  {[]Source{master("a", true, 4, corrupt(t)), master("b", true, 4, newer)}, newer, "from b, and not from a: etcd's database is corrupt"},
		"past an empty one":   {[]Source{master("a", true, 3, emptied(t)), master("b", false, 0, older)}, older, "not from a: etcd's database holds an empty cluster"},
		"the latest of disks": {[]Source{master("a", false, 0, older), master("b", false, 0, newer), master("c", false, 0, older)}, newer, "from b alone"},
	} {
		path := filepath.Join(t.TempDir(), "backup.tar.gz")
		warnings := must(write(t, path, test.sources...))
		if _, got := opened(t, path); !bytes.Equal(got, test.want) || (warnings == "") != (test.warning == "") || !strings.Contains(warnings, test.warning) {
			t.Errorf("%s: the snapshot is the right one: %v; the warnings are %q", name, bytes.Equal(got, test.want), warnings)
		}
	}
}

func TestWhatCannotBeReadBackIsNoBackup(t *testing.T) {
	dir, contents := t.TempDir(), sample(true)
	contents.Record.Images = nil
	if _, err := write(t, filepath.Join(dir, "backup.tar.gz"), serving(contents, nil)); !errors.Is(err, ErrDamaged) || len(must(os.ReadDir(dir))) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestTheRecordIsTheOneInTheData(t *testing.T) {
	path, contents := filepath.Join(t.TempDir(), "backup.tar.gz"), sample(false)
	contents.Record.Generation++
	must(write(t, path, serving(contents, installed(t))))
	got, _ := opened(t, path)
	wantSample(t, got, false)
}
