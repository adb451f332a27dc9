package loadimage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Read opens the archives, and saves the images from the engine.
func (l *Load) Read(ctx context.Context, task *run.Task) (_ run.Steps, err error) {
	if len(l.Names)+len(l.Paths) == 0 {
		return nil, problem.Invalid{Err: errors.New("name an image or an archive to load")}
	}
	for _, path := range l.Paths {
		task.Await("reading " + path)
		if err := l.readArchive(ctx, path); err != nil {
			return nil, problem.Invalid{Err: fmt.Errorf("%s: %w", path, err)}
		}
	}
	if len(l.Names) > 0 {
		if err := l.readEngine(ctx, task); err != nil {
			return nil, err
		}
	}
	l.images, err = registry.Union(l.images)
	return nil, err
}

func (l *Load) readArchive(ctx context.Context, path string) error {
	archive, err := embedded.OpenArchive(ctx, path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path {
		return failed.Err
	} else if err != nil {
		return err
	}
	l.archives, l.images = append(l.archives, archive), append(l.images, archive.Images...)
	if slices.ContainsFunc(archive.Images, func(img embedded.Image) bool { return img.Repository == "" }) {
		return errors.New("an image in it has no name: save it by a name and a tag, not by its ID or digest")
	}
	return nil
}

func (l *Load) readEngine(ctx context.Context, task *run.Task) error {
	wanted := make([]embedded.Image, len(l.Names))
	for i, name := range l.Names {
		var err error
		if wanted[i], err = embedded.Tagged(name); err != nil {
			return problem.Invalid{Err: fmt.Errorf("%w; nor is there a file of that name", err)}
		}
	}
	from, err := engine.Connect(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	for i, img := range wanted {
		task.Await("saving " + img.Name())
		// Podman finds what it built under the short name only.
		archive, err := saveFromEngine(ctx, task, from, registry.ShortName(img))
		if err != nil {
			return fmt.Errorf("%s: %w", l.Names[i], err)
		}
		img.Manifests, img.Blobs = archive.Images[0].Manifests, archive.Images[0].Blobs
		l.archives, l.images = append(l.archives, archive), append(l.images, img)
	}
	return nil
}

func saveFromEngine(ctx context.Context, task *run.Task, from *engine.Engine, name string) (*embedded.Archive, error) {
	size, stream, err := from.Save(ctx, name)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	metered, err := install.Metered(name, []infradriver.File{{Size: size, Open: func() (io.ReadCloser, error) { return stream, nil }}}, task)[0].Open()
	if err != nil {
		return nil, err
	}
	return embedded.SpoolArchive(ctx, metered)
}
