//go:build e2e && full

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/ssh"
)

func sshFile(path string, mode fs.FileMode, data []byte) ssh.File {
	return ssh.File(infradriver.NewFile(path, mode, data))
}

type sshReaderFunc func([]byte) (int, error)

func (f sshReaderFunc) Read(p []byte) (int, error) { return f(p) }

func (r sshRig) checkUploads(t *testing.T) {
	text, noise := bytes.Repeat([]byte("compressible\n"), 300_000), sshNoise(4<<20)
	t.Run("gzip", func(t *testing.T) { r.checkUpload(t, "ops", "gzip", text) })
	t.Run("plain", func(t *testing.T) { r.checkUpload(t, "terminal", "plain", noise) })
	t.Run("no sftp", func(t *testing.T) {
		r.on(t, "chmod -x /usr/lib/openssh/sftp-server")
		defer r.on(t, "chmod +x /usr/lib/openssh/sftp-server")
		r.checkUpload(t, "free", "plain", noise)
	})
	t.Run("busybox", func(t *testing.T) {
		shell{}.feed(t, readFile(t, os.Getenv("LAB_BUSYBOX")), "docker", "exec", "-i", hostContainer(r.address), "sh", "-ec",
			`cat >/opt/busybox; chmod +x /opt/busybox; ln -sf /opt/busybox /bin/sh
			for name in dd gzip sha256sum stat sync mv wc touch chmod chown mkdir rmdir rm grep sleep; do ln -s /opt/busybox /usr/local/sbin/$name; done`).expect(t, 0)
		defer r.on(t, "ln -sf dash /bin/sh; /bin/rm /usr/local/sbin/*")
		r.checkUpload(t, "root", "gzip", text)
	})
}

func (r sshRig) checkUpload(t *testing.T, user, way string, large []byte) {
	var lastLog atomic.Value
	client := sshDial(t, ssh.Options{Log: func(line string) { lastLog.Store(line) }}, r.target(user, sshPortUsual))
	root := "/srv/" + user
	upload := func(files ...ssh.File) {
		t.Helper()
		if err := client.Upload(t.Context(), files...); err != nil {
			t.Fatal(err)
		}
	}
	files := []ssh.File{sshFile(root+"/empty", 0o644, nil), sshFile(root+"/deep/er/large", fs.ModeSetuid|0o755, large), sshFile(root+`/it's a\ $name*`, 0o600, []byte("secret"))}
	for i := range 30 {
		files = append(files, sshFile(fmt.Sprintf("%s/many/%d", root, i), 0o640, large[:i*100]))
	}
	upload(files...)
	wantWords(t, lastLog.Load().(string), "33 of 33", way)
	sums := r.on(t, "find "+root+" -type f -exec /usr/bin/sha256sum -z {} +")
	for _, file := range files {
		wantWords(t, sums, file.SHA256+"  "+file.Path+"\x00")
	}
	wantEqual(t, "modes", r.on(t, "cd "+root+" && echo $(stat -c %u:%g:%a . deep/er deep/er/large empty it*)"), "0:0:755 0:0:755 0:0:4755 0:0:644 0:0:600")

	listing := "find " + root + " -printf '%p %i %U %m\n' | sort"
	before := r.on(t, listing)
	r.on(t, "cd "+root+" && chmod 666 it* && chown free deep/er/large")
	upload(files...)
	wantWords(t, lastLog.Load().(string), "0 of 33")
	wantEqual(t, "files after a second upload", r.on(t, listing), before)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stagedMode := make(chan string, 1)
	half := func(then io.Reader) func(*ssh.File) {
		return func(f *ssh.File) {
			f.Open = func() (io.ReadCloser, error) {
				return io.NopCloser(io.MultiReader(bytes.NewReader(large[:len(large)/2]), then)), nil
			}
		}
	}
	r.on(t, "mkdir -p /mnt/small && mount -t tmpfs -o size=64k none /mnt/small")
	defer r.on(t, "umount /mnt/small")
	for _, c := range []struct {
		word  string
		spoil func(*ssh.File)
	}{
		{"checksum", func(f *ssh.File) { f.SHA256 = strings.Repeat("0", 64) }},
		{"shorter", half(strings.NewReader(""))},
		{"bad sector", half(iotest.ErrReader(errors.New("bad sector")))},
		{"is a folder", func(f *ssh.File) { f.Path = root + "/deep" }},
		{"/mnt/small/large", func(f *ssh.File) { f.Path = "/mnt/small/large" }},
		{"canceled", half(sshReaderFunc(func([]byte) (int, error) {
			stagedMode <- r.on(t, "for i in $(seq 200); do stat -c %a "+root+"/.empty.slipway-new && break; sleep 0.1; done")
			cancel()
			<-t.Context().Done()
			return 0, io.EOF
		}))},
	} {
		bad := sshFile(root+"/new/large", 0o644, large)
		c.spoil(&bad)
		wantWords(t, fmt.Sprint(client.Upload(ctx, sshFile(root+"/empty", 0o644, []byte("changed")), bad)), c.word)
		wantEqual(t, "files after: "+c.word, r.on(t, listing+"; ls -A /mnt/small"), before)
	}
	wantEqual(t, "the mode while staged", <-stagedMode, "600")
}
