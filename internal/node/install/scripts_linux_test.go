package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func shell(t *testing.T, stdin, program string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", program, "sh"}, args...)...)
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestSettingsAreReadBackAsTheyWereGiven(t *testing.T) {
	for _, value := range []string{"", "a  b", `it's "so"`, `\`, `\"\n`, "$HOME $(echo a) `echo b`", "memory.available<5%,é#*"} {
		got, err := shell(t, "", "value="+envQuote(value)+`; printf %s "$value"`)
		if err != nil || got != value {
			t.Errorf("%q came back as %q: %v", value, got, err)
		}
		// systemd splits the value into words and expands nothing in them, as `read` does here.
		word, err := shell(t, "", string(kubeletEnv(map[string]string{"b": value, "a": "1"}))+`printf '%s\n' "$KUBELET_EXTRA_ARGS" | { read words; printf %s "$words"; }`)
		if want := `"--a=1" "--b=` + value + `"`; err != nil || word != want {
			t.Errorf("got %q, want %q: %v", word, want, err)
		}
	}
}

// scratch is a temporary folder, the only place that the scripts are told about.
type scratch struct {
	t    *testing.T
	root string
}

// newScratch makes files that hold their own names, and links for entries like "name -> target".
func newScratch(t *testing.T, entries ...string) scratch {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(name), 0o600))
		}
	}
	return scratch{t, root}
}

func (s scratch) paths(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, s.root+"/"+name)
	}
	return paths
}

// want compares all but the folders.
func (s scratch) want(names ...string) {
	s.t.Helper()
	var got []string
	check(s.t, fs.WalkDir(os.DirFS(s.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	slices.Sort(got)
	if diff := cmp.Diff(slices.Sorted(slices.Values(names)), got); diff != "" {
		s.t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestResetRemovesOnlyWhatCameAfterSlipway(t *testing.T) {
	theirs := []string{"logs/their [a]*", "logs/deep/theirs", "disk/lost+found/1", "beside/file", "ours-too/file"}
	s := newScratch(t, slices.Concat(theirs, []string{
		"ours/a/b", "ours/link -> ../beside", "logs/their a", "logs/.hidden", "logs/..dots", "logs/-rf", "logs/deep/ours",
		"logs/dangling -> nowhere", "logs/link -> ../beside", "data -> disk", "disk/ours", "moved -> beside",
	})...)
	kept := s.paths("logs", "logs/their [a]*", "logs/deep", "logs/deep/theirs", "logs/link", "data", "data/lost+found")
	for range 2 {
		if output, err := shell(t, strings.Join(kept, "\n"), string(asset("reset-trees.sh")), s.paths("ours", "logs", "data", "moved", "absent")...); err != nil {
			t.Fatal(err, output)
		}
		s.want(append(theirs, "data", "logs/link")...)
	}
}

func TestResetLeavesATreeWithAMountWhole(t *testing.T) {
	s := newScratch(t, "busy tree/volume/data", "busy tree/ours", "idle/ours")
	table := filepath.Join(t.TempDir(), "mountinfo")
	check(t, os.WriteFile(table, []byte("1 1 0:1 / "+s.root+`/busy\040tree/volume rw`+"\n"), 0o600))
	// The mount is only in the table, and nothing is really unmounted.
	program := strings.NewReplacer("/proc/self/mountinfo", table, "umount ", "false ").Replace(string(asset("reset-trees.sh")))
	if output, err := shell(t, "", program, s.paths("busy tree", "idle")...); err == nil || !strings.Contains(output, "still mounted") {
		t.Errorf("got %v: %s", err, output)
	}
	s.want("busy tree/volume/data", "busy tree/ours")
}

func TestRemovingFilesPutsOriginalsBack(t *testing.T) {
	s, store := newScratch(t, "bin/a b", "bin/.a b.slipway-new", "bin/runc", "bin/link", "bin/theirs"), t.TempDir()
	original := s.root + "/bin/runc"
	check(t, os.MkdirAll(store+s.root+"/bin", 0o700))
	check(t, os.WriteFile(store+original, []byte("their runc"), 0o700))
	check(t, os.Symlink("nowhere", store+s.root+"/bin/link"))
	for range 2 {
		if output, err := shell(t, "", string(asset("remove-files.sh")), append([]string{store}, s.paths("bin/a b", "bin/runc", "bin/link", "no/such")...)...); err != nil {
			t.Fatal(err, output)
		}
		s.want("bin/runc", "bin/link", "bin/theirs")
		content, err := os.ReadFile(original)
		if target, _ := os.Readlink(s.root + "/bin/link"); err != nil || string(content) != "their runc" || target != "nowhere" {
			t.Errorf("got %q and a link to %q: %v", content, target, err)
		}
	}
}

func TestFilesAreRelabelledBeforeUnitsStartUnderSELinux(t *testing.T) {
	for entry, relabels := range map[string]bool{"selinux/enforce": true, "other": false} {
		root := newScratch(t, entry).root
		program := strings.NewReplacer("/sys/fs/selinux", root+"/selinux", "/run/", root+"/").Replace(string(asset("activate.sh")))
		output, err := shell(t, "", `restorecon() { echo "relabel $*"; }; systemctl() { echo "systemctl $*"; }`+"\n"+program, ContainerdUnit)
		before, _, started := strings.Cut(output, "systemctl start "+ContainerdUnit)
		if err != nil || !started || strings.Contains(before, programDir) != relabels {
			t.Errorf("with %s: %v\n%s", entry, err, output)
		}
	}
}

func TestARegistrysFolderGoesWithItsLastFile(t *testing.T) {
	const certs = "etc/containerd/certs.d/"
	s := newScratch(t, certs+"ours/hosts.toml", certs+"shared/hosts.toml", certs+"shared/theirs.crt", "bin/program")
	_, err := shell(t, "", string(asset("remove-files.sh")), s.paths("originals", certs+"ours/hosts.toml", certs+"shared/hosts.toml", "bin/program")...)
	check(t, err)
	for folder, stays := range map[string]bool{certs + "ours": false, certs + "shared": true, "bin": true} {
		if _, err := os.Stat(s.root + "/" + folder); (err == nil) != stays {
			t.Errorf("%s: %v", folder, err)
		}
	}
}

func TestResetLeavesSparedVolumesWhole(t *testing.T) {
	spared := []string{"state/volumes/a [b]*/row", "state/volumes/a [b]*/deep/.row", "kubelet/disk/row"}
	s := newScratch(t, append([]string{"state/images/layer", "state/volumes/a/row", "state/volumes/a [b]*-too/row", "kubelet/config"}, spared...)...)
	for range 2 {
		if output, err := shell(t, strings.Join(s.paths("state/volumes/a [b]*/", "kubelet/disk/"), "\n"), string(asset("reset-trees.sh")), s.paths("state", "kubelet")...); err != nil {
			t.Fatal(err, output)
		}
		s.want(spared...)
	}
}
