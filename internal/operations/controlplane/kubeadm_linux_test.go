package controlplane

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

const announcer = "#!/bin/sh\necho \"${0##*/} $*\"\n"

func writeTree(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		fake.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		fake.Must(t, os.WriteFile(path, []byte(content), 0o700))
	}
}

// runKubeadmScript runs kubeadm.sh with all its paths under root.
func runKubeadmScript(t *testing.T, root string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	confined := strings.NewReplacer("/usr/local/", root+"/usr/local/", "/run/", root+"/run/", "/etc/", root+"/etc/", "/var/", root+"/var/").Replace(kubeadmScript)
	output, err := exec.CommandContext(ctx, "sh", append([]string{"-c", confined, "kubeadm"}, args...)...).CombinedOutput()
	return string(output), err
}

func TestAWorkerJoinsAgainUnlessItHasItsCertificate(t *testing.T) {
	for certificate, want := range map[string]string{
		"issued": "systemctl restart kubelet.service\n",
		"":       "systemctl stop kubelet.service\nkubeadm join\n",
	} {
		root := t.TempDir()
		writeTree(t, root, map[string]string{
			"usr/local/bin/systemctl": announcer, "usr/local/bin/kubeadm": announcer, "run/empty": "", "var/lib/kubelet/config.yaml": "",
			"etc/kubernetes/kubelet.conf": "users:\n- user:\n    client-certificate: " + root + "/current.pem\n", "current.pem": certificate,
		})
		if got, err := runKubeadmScript(t, root, "join"); err != nil || got != want {
			t.Errorf("with the certificate %q: got %q, %v; want %q", certificate, got, err, want)
		}
	}
}

// A run finishes the etcd join that a killed one began while it is still starting that master's kubelet.
func TestAMastersJoinAndItsKubeletsStartBothFinish(t *testing.T) {
	for _, order := range [][]string{{"init", "join"}, {"join", "init"}} {
		root, err := filepath.EvalSymlinks(t.TempDir())
		fake.Must(t, err)
		shell, err := os.ReadFile("/bin/sh")
		fake.Must(t, err)
		// With a shell in its place, kubeadm is a real program that runs the file named by its verb.
		t.Chdir(root)
		writeTree(t, root, map[string]string{
			"usr/local/bin/kubeadm": string(shell), "run/empty": "", "etc/slipway/joining": "",
			order[0]: ": >begun; until [ -e done ]; do sleep 0.02; done", order[1]: ": >done",
		})
		first := make(chan error, 1)
		go func() {
			_, err := runKubeadmScript(t, root, order[0])
			first <- err
		}()
		fake.Must(t, run.Poll(t.Context(), run.Briskly, func(context.Context) bool {
			_, err := os.Stat("begun")
			return err == nil || len(first) > 0
		}))
		if got, err := runKubeadmScript(t, root, order[1]); err != nil {
			t.Errorf("%s, beside %s: %q, %v", order[1], order[0], got, err)
		}
		if err := <-first; err != nil {
			t.Errorf("%s, once %s had come: %v", order[0], order[1], err)
		}
	}
}

func TestAWorkerKeepsTheCertificateThatItHas(t *testing.T) {
	const current = "var/lib/kubelet/pki/kubelet-client-current.pem"
	for held, want := range map[string]string{"": "first", "rotated": "rotated"} {
		root := t.TempDir()
		writeTree(t, root, map[string]string{"usr/local/bin/kubeadm": announcer, "run/empty": "", firstKubeletCert: "first", current: held})
		_, err := runKubeadmScript(t, root, "join")
		fake.Must(t, err)
		if got, err := os.ReadFile(filepath.Join(root, current)); err != nil || string(got) != want {
			t.Errorf("holding %q: got %q, %v; want %q", held, got, err, want)
		}
	}
}

func TestAPhaseThatFailsBesideTheCallFailsIt(t *testing.T) {
	t.Setenv("SLIPWAY_BESIDE", "addon upload-config")
	root := t.TempDir()
	writeTree(t, root, map[string]string{"usr/local/bin/kubeadm": announcer + "[ \"$3\" != addon ]\n", "run/empty": ""})
	got, err := runKubeadmScript(t, root, "init", "--config", "file")
	if err == nil || !strings.Contains(got, "kubeadm init phase upload-config all --config file") {
		t.Errorf("got %q, %v", got, err)
	}
}
