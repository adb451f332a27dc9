package phases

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
	"github.com/slipway/slipway/pkg/infradriver"
)

func (l *imageLoad) read(ctx context.Context, public *Task) (_ []string, err error) {
	task := public.inner()
	if len(l.names)+len(l.paths) == 0 {
		return nil, run.Invalid{Err: errors.New("name an image or an archive to load")}
	}
	for _, path := range l.paths {
		task.Await("reading " + path)
		if err := l.readArchive(ctx, path); err != nil {
			return nil, run.Invalid{Err: fmt.Errorf("%s: %w", path, err)}
		}
	}
	if len(l.names) > 0 {
		if err := l.readEngine(ctx, task); err != nil {
			return nil, err
		}
	}
	l.images, err = registry.Union(l.images)
	return nil, err
}

func (l *imageLoad) readArchive(ctx context.Context, path string) error {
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

func (l *imageLoad) readEngine(ctx context.Context, task *run.Task) error {
	wanted := make([]embedded.Image, len(l.names))
	for i, name := range l.names {
		var err error
		if wanted[i], err = embedded.Tagged(name); err != nil {
			return run.Invalid{Err: fmt.Errorf("%w; nor is there a file of that name", err)}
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
			return fmt.Errorf("%s: %w", l.names[i], err)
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
