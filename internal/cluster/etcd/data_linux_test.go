package etcd

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhatSpeaksAgainstAMembersData(t *testing.T) {
	const stamp = "2030-01-02T03:04:05.6Z stderr F "
	const served = `{"level":"info","msg":"ready to serve client requests"}` + "\n" + stamp
	whole := []string{"data/member/snap/db", "data/member/wal/0-0.wal"}
	for name, test := range map[string]struct {
		files     []string
		log, want string
	}{
		"sound":                {whole, `{"level":"info","msg":"ready to serve client requests"}`, ""},
		"never started":        {whole, "", ""},
		"no folder":            {nil, "", "missing"},
		"no log of its own":    {whole[:1], "", "missing"},
		"no database":          {whole[1:], "", "missing"},
		"half joined":          {append([]string{"mark"}, whole...), "", "has not finished joining"},
		"a corrupt page":       {whole, "panic: freepages: failed to get all reachable pages", "(panic: freepages: failed"},
		"an older copy":        {whole, `{"level":"panic","msg":"tocommit(9) is out of range [lastIndex(4)]","stacktrace":"x"}`, "(tocommit(9) is out of range [lastIndex(4)])"},
		"a damaged log":        {whole, `{"level":"fatal","msg":"failed to read WAL","error":"walpb: crc mismatch"}`, "(failed to read WAL walpb: crc mismatch)"},
		"a crash in service":   {whole, served + "panic: a bug", ""},
		"behind the leader":    {whole, served + "panic: tocommit(9) is out of range. Was the raft log corrupted, truncated, or lost?", "tocommit(9)"},
		"a page, in service":   {whole, served + "panic: page 7 already freed\n" + stamp + "go.etcd.io/bbolt.(*freelist).free()", "page 7"},
		"a full disk":          {whole, `{"level":"fatal","msg":"failed to open WAL","error":"no space left on device"}`, ""},
		"a port that is taken": {whole, `{"level":"fatal","msg":"discovery failed","error":"bind: address already in use","stacktrace":"etcdserver/backend.go"}`, ""},
	} {
		root := t.TempDir()
		write := func(name, content string) {
			path := filepath.Join(root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		for _, file := range test.files {
			write(file, "content")
		}
		if test.log != "" {
			write("logs/kube-system_etcd-one_1/etcd/3.log", stamp+test.log+"\n")
		}
		report, err := exec.CommandContext(t.Context(), "sh", "-c", dataScript, "sh", root+"/data", root+"/mark", root+"/logs").Output()
		if got := string(lossIn(string(report), "/data")); err != nil || (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
}
