//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/test/internal/busybox"
)

// The sizes of the application's container image. Neither part compresses.
const unchangedMiB, changedMiB = 50, 10

const kubefile = `FROM scratch
COPY charts charts
CMD ["helm upgrade --install web charts/web"]
`

// application is one version of a web server, in a folder that has its chart and its container image.
type application struct {
	version     int
	image, root string
}

func (a application) chart() string   { return filepath.Join(a.root, "charts/web") }
func (a application) archive() string { return filepath.Join(a.root, "images/skopeo/web.tar") }

// writeApplication replaces the version that it has written before.
func (l *lab) writeApplication(version int) (application, error) {
	a := application{version, fmt.Sprintf("slipway.local/%s:%d", l.name("web"), version), filepath.Join(l.scratch, "application")}
	return a, errors.Join(
		os.RemoveAll(a.root),
		os.CopyFS(a.chart(), os.DirFS(l.file("chart"))),
		os.WriteFile(filepath.Join(a.chart(), "values.yaml"), fmt.Appendf(nil, "image: %q\n", a.image), 0o644),
		os.WriteFile(filepath.Join(a.root, "Kubefile"), []byte(kubefile), 0o644),
		os.MkdirAll(filepath.Dir(a.archive()), 0o755),
		os.WriteFile(filepath.Join(a.root, "images/skopeo/tar.txt"), fmt.Appendf(nil, "docker-archive:web.tar@%s\n", a.image), 0o644),
		a.writeImage())
}

func (a application) writeImage() error {
	image, err := busybox.Image()
	if err != nil {
		return err
	}
	for _, files := range []map[string][]byte{
		{"libraries": noise(0, unchangedMiB)},
		{"program": noise(a.version, changedMiB), "www/version": []byte(strconv.Itoa(a.version))},
	} {
		layer, err := crane.Layer(files)
		if err != nil {
			return err
		}
		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return err
		}
	}
	return crane.Save(image, a.image, a.archive())
}

func noise(seed, mebibytes int) []byte {
	var key [32]byte
	copy(key[:], strconv.Itoa(seed))
	data := make([]byte, mebibytes*bytesPerMiB)
	_, _ = rand.NewChaCha8(key).Read(data) // it cannot fail
	return data
}

// awaitAnswer is the test that stops the clock: the Service answers with this version.
func (a application) awaitAnswer(ctx context.Context, in cluster) error {
	api, err := in.connect()
	if err != nil {
		return err
	}
	return await(ctx, "the new version to answer", func() error {
		// The request may go to a pod that has just ended.
		ctx, cancel := context.WithTimeout(ctx, 5*pollInterval)
		defer cancel()
		answer, err := api.Services(metav1.NamespaceDefault).ProxyGet("http", "web", "80", "version", nil).DoRaw(ctx)
		if err == nil && string(answer) != strconv.Itoa(a.version) {
			return fmt.Errorf("version %s answers", answer)
		}
		return err
	})
}
