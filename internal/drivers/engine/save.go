package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
)

// Save returns one of the engine's images as an archive, and about how large that is.
func (e *Engine) Save(ctx context.Context, name string) (size int64, archive io.ReadCloser, err error) {
	// Saving an absent image fails in another way in each engine.
	found, err := e.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return 0, nil, fmt.Errorf("the container engine at %s has no such image: build or pull it first", e.Host)
	} else if err != nil {
		return 0, nil, err
	}
	archive, err = e.ImageSave(ctx, []string{name})
	return found.Size, archive, err
}
