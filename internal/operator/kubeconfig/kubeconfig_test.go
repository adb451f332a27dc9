//go:build unix

package kubeconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"
)

const usersOwn = `# my clusters
apiVersion: v1
kind: Config
current-context: work # usually
clusters:
- name: work
  cluster:
    server: https://work.example
    certificate-authority: certs/ca.pem
    a-later-field: true
contexts:
# the one for every day
- name: work
  context:
    cluster: work
    user: me
users:
- name: me
  user:
    token: s3cret
extensions:
- name: editor
  extension:
    theme: dark
`

func access(cluster string) Access {
	return Access{
		Cluster: cluster, Server: "https://127.0.0.1:6443",
		CA: []byte("ca"), ClientCert: []byte("cert"), ClientKey: []byte("key"),
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func configOf(t *testing.T, path string) *api.Config {
	t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	must(t, err)
	return config
}

func merge(t *testing.T, path string, a Access, wantChanged bool) string {
	t.Helper()
	written, changed, err := Merge(path, a)
	if err != nil || changed != wantChanged {
		t.Fatalf("Merge: changed %t, error %v", changed, err)
	}
	return written
}

func remove(t *testing.T, path, cluster string, wantChanged bool) {
	t.Helper()
	if changed, err := Remove(path, cluster); err != nil || changed != wantChanged {
		t.Fatalf("Remove: changed %t, error %v", changed, err)
	}
}

func wantCurrent(t *testing.T, path, want string) {
	t.Helper()
	if got := configOf(t, path).CurrentContext; got != want {
		t.Errorf("current context is %q, want %q", got, want)
	}
}

func wantEntries(t *testing.T, folder string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(folder); err != nil || len(entries) != want {
		t.Errorf("folder holds %v (%v), want %d entries", entries, err, want)
	}
}

func TestRender(t *testing.T) {
	data, err := Render(access("demo"))
	must(t, err)
	rest, err := clientcmd.RESTConfigFromKubeConfig(data)
	must(t, err)
	got := Access{Cluster: "demo", Server: rest.Host, CA: rest.CAData, ClientCert: rest.CertData, ClientKey: rest.KeyData}
	if diff := cmp.Diff(access("demo"), got); diff != "" {
		t.Error(diff)
	}
	got.Server = ""
	if _, err := Render(got); err == nil {
		t.Error("rendered an access with no server")
	}
}

func TestMergeAndRemoveLeaveTheUsersTextAsItWas(t *testing.T) {
	path := fileWith(t, usersOwn)
	merge(t, path, access("demo"), true)
	wantCurrent(t, path, "slipway-demo")

	before, err := os.Stat(path)
	must(t, err)
	merge(t, path, access("demo"), false)
	if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
		t.Errorf("an unchanged file was replaced (%v)", err)
	}

	remove(t, path, "demo", true)
	remove(t, path, "demo", false)
	if diff := cmp.Diff(usersOwn, textOf(t, path)); diff != "" {
		t.Error(diff)
	}
	wantEntries(t, filepath.Dir(path), 1)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(usersOwn))
	must(t, err)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(usersOwn)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, tt := range map[string]struct{ text, current string }{
		"CRLF":        {strings.ReplaceAll(usersOwn, "\n", "\r\n"), "work"},
		"BOM":         {"\ufeff" + usersOwn, "work"},
		"UTF-16":      {string(wide), "work"},
		"JSON":        {string(asJSON), "work"},
		"separators":  {"---\n" + usersOwn + "---\n", "work"},
		"alias":       {strings.NewReplacer("current-context: work", "current-context: &w work", "cluster: work", "cluster: *w").Replace(usersOwn), "work"},
		"empty":       {"", ""},
		"blank":       {"\n# nothing yet\n", ""},
		"empty lists": {"apiVersion: v1\nkind: Config\nclusters: null\nusers: []\ncurrent-context: \"\"\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := fileWith(t, tt.text)
			merge(t, path, access("demo"), true)
			wantCurrent(t, path, "slipway-demo")
			if work := configOf(t, path).Contexts["work"]; tt.current != "" && work.Cluster != "work" {
				t.Errorf("the user's context became %+v", work)
			}
			merge(t, path, access("demo"), false)
			remove(t, path, "demo", true)
			wantCurrent(t, path, tt.current)
		})
	}
}

func TestAnUpdateKeepsTheUsersChoices(t *testing.T) {
	path := fileWith(t, usersOwn)
	merge(t, path, access("demo"), true)
	config := configOf(t, path)
	config.CurrentContext, config.Contexts["slipway-demo"].Namespace = "work", "shop"
	must(t, clientcmd.WriteToFile(*config, path))

	moved := access("demo")
	moved.Server = "https://127.0.0.1:7443"
	merge(t, path, moved, true)
	config = configOf(t, path)
	if config.CurrentContext != "work" || config.Contexts["slipway-demo"].Namespace != "shop" || config.Clusters["slipway-demo"].Server != moved.Server {
		t.Errorf("after the update:\n%s", textOf(t, path))
	}
}

func TestTheUsersContextComesBackInAnyOrder(t *testing.T) {
	for _, order := range []string{"abc", "acb", "bac", "bca", "cab", "cba"} {
		path := fileWith(t, usersOwn)
		for _, cluster := range "abc" {
			merge(t, path, access(string(cluster)), true)
		}
		for _, cluster := range order {
			remove(t, path, string(cluster), true)
		}
		wantCurrent(t, path, "work")
	}
}

func TestAPreviousContextThatIsGoneIsNotPutBack(t *testing.T) {
	path := fileWith(t, usersOwn)
	merge(t, path, access("demo"), true)
	config := configOf(t, path)
	delete(config.Contexts, "work")
	must(t, clientcmd.WriteToFile(*config, path))
	remove(t, path, "demo", true)
	wantCurrent(t, path, "")
}

func TestANewerNoteIsRefused(t *testing.T) {
	path := fileWith(t, usersOwn)
	merge(t, path, access("demo"), true)
	path = fileWith(t, strings.Replace(textOf(t, path), "format: 1", "format: 2", 1))
	if _, err := Remove(path, "demo"); err == nil || !strings.Contains(err.Error(), "newer Slipway") {
		t.Errorf("error is %v", err)
	}
}

func TestTheUsersKubeconfigIsFoundAsKubectlDoes(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", "")
	must(t, Check(""))
	remove(t, "", "demo", false)
	wantEntries(t, home, 0)
	written := merge(t, "", access("demo"), true)
	if info, err := os.Stat(filepath.Join(home, ".kube", "config")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("new file: %v, %v", info, err)
	}

	absent, own := filepath.Join(home, "absent"), fileWith(t, usersOwn)
	t.Setenv("KUBECONFIG", strings.Join([]string{"", absent, own, own, written}, ":"))
	moved := access("demo")
	moved.Server = "https://127.0.0.1:7443"
	if got := merge(t, "", moved, true); got != written || textOf(t, own) != usersOwn {
		t.Errorf("an existing context was updated in %s", got)
	}
	if got := merge(t, "", access("new"), true); got != own {
		t.Errorf("a new context went to %s", got)
	}
	remove(t, "", "new", true)
	remove(t, "", "demo", true)
	if textOf(t, own) != usersOwn || len(configOf(t, written).Clusters) != 0 {
		t.Error("Remove left something behind")
	}

	last := filepath.Join(home, "more", "last")
	t.Setenv("KUBECONFIG", absent+":"+last)
	if got := merge(t, "", access("demo"), true); got != last {
		t.Errorf("with no file, the context went to %s", got)
	}
}

func TestModeOwnerAndLinksAreKept(t *testing.T) {
	path := fileWith(t, usersOwn)
	must(t, os.Chmod(path, 0o640))
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = 1234, 5678
	}
	must(t, os.Chown(path, uid, gid))
	must(t, os.WriteFile(filepath.Join(filepath.Dir(path), ".config.slipway-draft"), []byte("left by a killed run"), 0o600))
	links := t.TempDir()
	must(t, os.Symlink(path, filepath.Join(links, "existing")))
	must(t, os.Symlink("new/config", filepath.Join(links, "dangling")))

	merge(t, filepath.Join(links, "existing"), access("demo"), true)
	wantCurrent(t, path, "slipway-demo")
	wantEntries(t, filepath.Dir(path), 1)
	info, err := os.Stat(path)
	must(t, err)
	if stat := info.Sys().(*syscall.Stat_t); info.Mode().Perm() != 0o640 || int(stat.Uid) != uid || int(stat.Gid) != gid {
		t.Errorf("mode %v, owner %d:%d", info.Mode(), stat.Uid, stat.Gid)
	}
	merge(t, filepath.Join(links, "dangling"), access("demo"), true)
	wantCurrent(t, filepath.Join(links, "new", "config"), "slipway-demo")
}

func TestWhatIsNotAKubeconfigIsNeverOverwritten(t *testing.T) {
	for name, text := range map[string]string{
		"broken":         "clusters: [",
		"prose":          "dear diary",
		"other YAML":     "replicas: 2\n",
		"a Clusterfile":  "apiVersion: slipway/v1\nkind: Cluster\n",
		"two documents":  usersOwn + "---\n" + usersOwn,
		"duplicate name": strings.Replace(usersOwn, "users:\n", "users:\n- name: me\n  user: {}\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			path := fileWith(t, text)
			_, _, mergeErr := Merge(path, access("demo"))
			_, removeErr := Remove(path, "demo")
			for _, err := range []error{Check(path), mergeErr, removeErr} {
				if err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "s3cret") {
					t.Errorf("error is %v", err)
				}
			}
			if textOf(t, path) != text {
				t.Error("the file was changed")
			}
		})
	}
}

func TestWhatIsNotAFileIsRefused(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{pipe, t.TempDir(), filepath.Join(fileWith(t, ""), "below")} {
		if _, _, err := Merge(path, access("demo")); err == nil || Check(path) == nil {
			t.Errorf("%s was accepted", path)
		}
	}
}

func TestConcurrentMergesLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config")
	const clusters = 12
	var merges sync.WaitGroup
	for i := range clusters {
		merges.Go(func() {
			if _, _, err := Merge(path, access(fmt.Sprint("c", i))); err != nil {
				t.Error(err)
			}
		})
	}
	merges.Wait()
	if got := len(configOf(t, path).Contexts); got != clusters {
		t.Errorf("%d contexts, want %d", got, clusters)
	}
	wantEntries(t, filepath.Dir(path), 1)
}
