package diagnose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/drivers/infratest"
	"github.com/slipway/slipway/pkg/infradriver"
)

// rootedNode runs the scripts on the files in a temporary folder.
type rootedNode struct {
	infradriver.Node
	t    *testing.T
	root string
	// clock gives each file a later time than the one before.
	clock time.Time
}

func newNode(t *testing.T) *rootedNode {
	node := &rootedNode{t: t, root: t.TempDir(), clock: time.Unix(1e9, 0)}
	node.write("bin/systemctl", "#!/bin/sh\necho 0\n")
	node.write("bin/journalctl", "#!/bin/sh\necho \"$*\"\n")
	return node
}

func (n *rootedNode) write(name, content string) {
	path := filepath.Join(n.root, name)
	n.clock = n.clock.Add(time.Minute)
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700), os.Chtimes(path, n.clock, n.clock))
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *rootedNode) Run(ctx context.Context, cmd infradriver.Command) error {
	cmd.Argv[2] = strings.NewReplacer("/var/", n.root+"/var/", "/etc/", n.root+"/etc/", "/run/", n.root+"/run/").Replace(cmd.Argv[2])
	return infratest.Here{Env: []string{"PATH=" + n.root + "/bin:" + os.Getenv("PATH")}}.Run(ctx, cmd)
}

func TestLookTellsARebootFromACrash(t *testing.T) {
	const logs, line = "var/log/pods/kube-system_coredns-1_uid/coredns/", "time stdout F hello\n"
	node := newNode(t)
	var watch CrashWatch
	want := func(want string) {
		t.Helper()
		if source, _ := watch.Look(t.Context(), node); source != want {
			t.Fatalf("got %q, want %q", source, want)
		}
	}
	node.write(logs+"1.log", line)
	node.write("run/systemd/private", "")
	want("")
	node.write(logs+"2.log", line)
	want("")
	node.write(logs+"3.log", line)
	want("coredns")
}

func TestLookWaitsForAStartToEnd(t *testing.T) {
	const logs, line = "var/log/pods/kube-system_kube-apiserver-m_uid/kube-apiserver/", "time stderr F starting\n"
	node := newNode(t)
	// This process stands for the runtime.
	node.write("bin/systemctl", fmt.Sprintf("#!/bin/sh\necho %d\n", os.Getpid()))
	var watch CrashWatch
	node.write(logs+"1.log", line)
	watch.Look(t.Context(), node)
	node.write(logs+"2.log", line)
	log, err := os.Open(filepath.Join(node.root, logs, "2.log"))
	if err != nil {
		t.Fatal(err)
	}
	running, _ := watch.Look(t.Context(), node)
	_ = log.Close()
	if ended, _ := watch.Look(t.Context(), node); running != "" || ended != "kube-apiserver" {
		t.Errorf("got %q while it ran, and %q afterwards", running, ended)
	}
}

func TestLookTakesALongHelpTextForAFailedStart(t *testing.T) {
	const logs = "var/log/pods/kube-system_kube-scheduler-m_uid/kube-scheduler/"
	help := "time stderr F Usage:\n" + strings.Repeat("time stderr F   --flag\n", 200)
	node := newNode(t)
	var watch CrashWatch
	node.write(logs+"1.log", help)
	watch.Look(t.Context(), node)
	node.write(logs+"2.log", help)
	if source, _ := watch.Look(t.Context(), node); source != "kube-scheduler" {
		t.Errorf("got %q", source)
	}
}

func TestLogsShowTheEndOfTheLastStartAfterCancellation(t *testing.T) {
	const logs = "var/log/pods/kube-system_etcd-m_uid/etcd/"
	node := newNode(t)
	node.write(logs+"9.log", "time stderr F an earlier start\n")
	node.write(logs+"10.log", "time stderr F one\ntime stderr F two\ntime stderr F three and last\n")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	got := Logs(ctx, node, 2, "etcd", "absent", "kubelet.service")
	if !strings.HasPrefix(got, "--- etcd\ntwo\nthree and last\n--- kubelet\n") || !strings.HasSuffix(got, "--lines 2 _SYSTEMD_UNIT=kubelet.service") {
		t.Errorf("got:\n%s", got)
	}
	if got := Logs(ctx, node, 1, Everything); !strings.HasPrefix(got, "--- journal\n") || !strings.HasSuffix(got, "--- etcd\nthree and last") {
		t.Errorf("got:\n%s", got)
	}
}

func TestLogsOfADockerNode(t *testing.T) {
	node := newNode(t)
	node.write("etc/slipway/cri-dockerd.env", "")
	node.write("var/log/pods/kube-system_etcd-m_uid/etcd/0.log", `{"log":"flag \"a\" is not defined\n","stream":"stderr","time":"2026-01-02T03:04:05Z"}`+"\n")
	got := Logs(t.Context(), node, 2, "etcd", "containerd.service")
	for _, want := range []string{"--- etcd\nflag \"a\" is not defined\n--- containerd\n", "--- docker\n", "--- cri-dockerd\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestLogsOfAUnitThatHasJustExitedEndThere(t *testing.T) {
	node := newNode(t)
	node.write("bin/journalctl", `#!/bin/sh
case $* in *MESSAGE_ID*) echo "1000.52 host systemd[1]: kubelet.service: Main process exited" ;; *) echo "$*" ;; esac
`)
	if got := Logs(t.Context(), node, 2, "kubelet.service"); !strings.Contains(got, " --until=@1001 ") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAUnitsDropInsAreShownWithoutTheirValues(t *testing.T) {
	node := newNode(t)
	node.write("old.conf", "[Service]\nEnvironment=TOKEN=planted\nExecStart=\nExecStart=/usr/bin/kubelet\n")
	node.write("bin/systemctl", "#!/bin/sh\n[ $2 = --value ] && echo "+node.root+"/old.conf || printf 'ActiveState=activating\\nExecMainStatus=203\\n'\n")
	node.write("etc/cni/net.d/05-old.conflist", "")
	got := Logs(t.Context(), node, 8, "kubelet.service", PodNetwork)
	for text, shown := range map[string]bool{"old.conf sets: Environment ExecStart\n": true, "ExecMainStatus=203": true, "05-old.conflist": true, "planted": false} {
		if strings.Contains(got, text) != shown {
			t.Errorf("%q in:\n%s", text, got)
		}
	}
}
