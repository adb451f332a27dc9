//go:build e2e && full

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build"
	"github.com/slipway/slipway/test/internal/testregistry"
)

func TestBuildAgainstARealRegistry(t *testing.T) {
	takeTurn(t)
	hub := testregistry.Start(t, testregistry.Options{})
	private := testregistry.Start(t, testregistry.Options{User: "ops", Password: "not for logs"})
	archs := []string{"amd64", "arm64"}
	web := hub.PushBusyboxIndex(t, "library/web:1", archs, testregistry.File{Path: "version", Content: "web"})
	job := hub.PushBusyboxIndex(t, "team/job:1", archs, testregistry.File{Path: "version", Content: "job"})
	db := private.PushBusyboxIndex(t, "db:2", archs)
	hub.PushBusybox(t, "library/native:1")

	dir := buildSharedDir(t)
	context := filepath.Join(dir, "shop")
	for name, content := range map[string]string{
		"Kubefile":                     "FROM scratch\nARG TAG\nENV TAG=$TAG\nCOPY registry registry\nCOPY manifests manifests\nCOPY charts charts\nCMD [\"kubectl apply -f manifests\"]\n",
		"manifests/web.yaml.tmpl":      "kind: Pod\nspec:\n  containers:\n  - image: web:{{ .TAG }}\n  - image: side:{{ .LATER }}\n",
		"charts/db/Chart.yaml":         "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"charts/db/templates/pod.yaml": "kind: Pod\nspec:\n  containers:\n  - image: {{ .Values.image }}\n",
		"charts/db.values.yaml":        "image: " + private.Host + "/db:2\n",
		"images/shim/jobs":             "team/job:1@" + job.String() + "\n",
	} {
		writeFile(t, filepath.Join(context, name), content)
	}
	argv := []string{"slipway", "image", "build", "-t", "shop:1", "--mirror", "docker.io=" + hub.URL(), "--platform", "linux/amd64,linux/arm64", "--build-arg", "TAG=1", context}
	home, logins := t.TempDir(), private.DockerConfig(t)
	user := shell{}.with("SLIPWAY_HOME="+home, "DOCKER_CONFIG="+logins)

	built := decode[build.Result](t, user.must(t, append(argv, "-o", "json")...))
	wantEqual(t, "embedded images", fmt.Sprint(built.Images),
		fmt.Sprintf("[{%s/db:2 %s %[5]s} {docker.io/library/web:1 %[3]s %[5]s} {docker.io/team/job@%[4]s %[4]s %[5]s}]", private.Host, db, web, job, "[linux/amd64 linux/arm64]"))
	wantWords(t, strings.Join(built.Warnings, "\n"), "manifests/web.yaml.tmpl", `"side:?"`)
	if _, err := os.Stat(filepath.Join(context, "registry")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the build wrote in its context: %v", err)
	}

	t.Run("blobs lie where the registry keeps them", func(t *testing.T) {
		store, err := image.Open(filepath.Join(home, "images"))
		nodeImageMust(t, err)
		payload, err := store.Payload(t.Context(), "shop:1", "arm64", nil)
		nodeImageMust(t, err)
		defer payload.Close()
		images, err := embedded.Read(payload)
		nodeImageMust(t, err)
		wantEqual(t, "manifests and blobs of web", fmt.Sprint(len(images[1].Manifests), len(images[1].Blobs)), "2 3")
		for _, blob := range append(images[1].Manifests, images[1].Blobs...) {
			file, _ := payload.File(embedded.BlobPath(blob.Digest))
			content, err := file.ReadAll(1 << 30)
			nodeImageMust(t, err)
			wantEqual(t, file.Path+" is the registry's", string(content) == readFile(t, filepath.Join(hub.Dir, strings.TrimPrefix(file.Path, "registry/"))), true)
		}
	})

	t.Run("a user without root gets the same digest", func(t *testing.T) {
		program, err := exec.LookPath("slipway")
		nodeImageMust(t, err)
		nodeImageMust(t, os.WriteFile(filepath.Join(dir, "slipway"), []byte(readFile(t, program)), 0o755))
		writeFile(t, filepath.Join(dir, "config.json"), readFile(t, filepath.Join(logins, "config.json")))
		other := shell{}.with("HOME="+dir, "SLIPWAY_HOME="+filepath.Join(dir, "home"), "DOCKER_CONFIG="+dir)
		cmd := other.command(t, append([]string{filepath.Join(dir, "slipway")}, argv[1:]...)...)
		if cmd.Dir = dir; os.Geteuid() == 0 {
			const nobody = 65534
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
		wantWords(t, string(output), "shop:1", built.Digest, "docker.io/library/web:1", web.String())
	})

	t.Run("failures are named together and leave the image", func(t *testing.T) {
		writeFile(t, filepath.Join(context, "images/shim/more"), "absent:1\nnative:1\n")
		failed := user.with("DOCKER_CONFIG="+t.TempDir()).try(t, argv...)
		failed.expect(t, 1)
		wantWords(t, failed.stderr, "3 of 5", "docker.io/library/absent:1", "only for [linux/"+runtime.GOARCH+"]", "docker login "+private.Host)

		refused := user.try(t, append(argv, "-f", writeFile(t, filepath.Join(dir, "Other"), "FROM scratch\nRUN make\n"))...)
		refused.expect(t, 2)
		wantWords(t, refused.stderr, "Other:2: RUN is not supported")
		wantWords(t, user.must(t, "slipway", "image", "ls", "-o", "json"), built.Digest)
	})
}

// buildSharedDir is a folder that any user can enter and write in, as the test's own are not.
func buildSharedDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "slipway-build-")
	nodeImageMust(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	nodeImageMust(t, os.Chmod(dir, 0o777|fs.ModeSticky))
	return dir
}
