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
	"strings"
	"text/template"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/operator/home"
)

// release names the system images of a base.
type release struct{ Repository, Kubernetes, EtcdTag, CoreDNSTag, Pause string }

func labStore() (*image.Store, error) { return image.Open(home.Find("").Images()) }

// openPayload returns the files of a base image in the lab's store.
func openPayload(ctx context.Context, name string) (*image.Payload, error) {
	store, err := labStore()
	if err != nil {
		return nil, err
	}
	return store.Payload(ctx, name, runtime.GOARCH, nil)
}

// unpackParts returns a folder with what the baselines install: the files of the base image that
// Slipway uses, their versions, Slipway's own units, and a containerd configuration.
func (l *lab) unpackParts(ctx context.Context, baseName string) (dir string, from release, err error) {
	dir = filepath.Join(l.scratch, "parts-"+strings.ReplaceAll(baseName, ":", "-"))
	if from, err = fillParts(ctx, baseName, l.checkout, dir); err != nil {
		return "", release{}, fmt.Errorf("unpack the base image: %w", err)
	}
	return dir, from, nil
}

func fillParts(ctx context.Context, baseName, checkout, dir string) (release, error) {
	payload, err := openPayload(ctx, baseName)
	if err != nil {
		return release{}, err
	}
	defer payload.Close()
	from, err := base.Read(payload)
	if err != nil {
		return release{}, err
	}
	for _, file := range from.Files {
		if err := unpackFile(file, filepath.Join(dir, file.Path)); err != nil {
			return release{}, err
		}
	}

	assets := filepath.Join(checkout, "internal/node/install/assets")
	if err := os.CopyFS(filepath.Join(dir, "assets"), os.DirFS(assets)); err != nil {
		return release{}, err
	}
	containerd, err := containerdConfig(from)
	if err != nil {
		return release{}, err
	}
	r := release{
		Repository: from.Repository, Kubernetes: from.Versions.Kubernetes,
		EtcdTag: from.Image(base.Etcd).Tag, CoreDNSTag: from.Image(base.CoreDNS).Tag, Pause: from.Image(base.Pause).Ref,
	}
	return r, errors.Join(
		os.WriteFile(filepath.Join(dir, "containerd.toml"), containerd, 0o644),
		os.WriteFile(filepath.Join(dir, "versions"), fmt.Appendln(nil, r.Repository, r.Kubernetes, r.EtcdTag, r.CoreDNSTag), 0o644))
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

// labBase is the base image that the lab makes.
const labBase = "kubernetes:v1.34.3"
