package engine

import (
	"context"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
)

// Export returns one of the engine's images as an archive.
func (e *Engine) Export(ctx context.Context, name string) (io.ReadCloser, error) {
	// Saving an absent image fails in another way in each engine.
	if _, err := e.ImageInspect(ctx, name); errdefs.IsNotFound(err) {
		return nil, fmt.Errorf("the container engine at %s has no such image: build or pull it first", e.Host)
	} else if err != nil {
		return nil, err
	}
	return e.ImageSave(ctx, []string{name})
}
