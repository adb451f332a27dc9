//go:build linux

package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"text/template"

	"github.com/slipway/slipway/internal/home"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// unpackParts fills dir with what plain-kubeadm.sh installs: the files of the base image that
// Slipway uses, their versions, Slipway's own units, and a containerd configuration.
func unpackParts(ctx context.Context, checkout, dir string) error {
	store, err := image.Open(home.Find("").Images())
	if err != nil {
		return err
	}
	payload, err := store.Payload(ctx, clusterfile.DefaultImage, runtime.GOARCH, nil)
	if err != nil {
		return err
	}
	defer payload.Close()
	from, err := base.Read(payload)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, file := range from.Files {
		if err := unpackFile(file, filepath.Join(dir, file.Path)); err != nil {
			return err
		}
	}

	assets := filepath.Join(checkout, "internal/install/assets")
	if err := os.CopyFS(filepath.Join(dir, "assets"), os.DirFS(assets)); err != nil {
		return err
	}
	containerd, err := containerdConfig(from)
	if err != nil {
		return err
	}
	versions := fmt.Appendf(nil, "%s %s %s %s\n",
		from.Repository, from.Versions.Kubernetes, from.Image(base.Etcd).Tag, from.Image(base.CoreDNS).Tag)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "containerd.toml"), containerd, 0o644),
		os.WriteFile(filepath.Join(dir, "versions"), versions, 0o644))
}

func unpackFile(file image.File, to string) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	// Left to the kernel, the writing would fall into a timed run.
	return errors.Join(err, out.Sync(), out.Close())
}

//go:embed containerd.toml.tmpl
var containerdTemplate string

func containerdConfig(from *base.Base) ([]byte, error) {
	config, err := template.New("containerd").Parse(containerdTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = config.Execute(&out, from.Image(base.Pause).Ref)
	return out.Bytes(), err
}
