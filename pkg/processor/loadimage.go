package processor

import (
	"context"

	"github.com/slipway/slipway/internal/operations/loadimage"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// ImageSources names container images on this machine.
type ImageSources struct {
	// Names are of images in the container engine.
	Names []string
	// Archives are the paths of Docker or OCI archives, which may be compressed.
	Archives []string
}

// LoadResult describes what [LoadImage] did.
type LoadResult struct {
	Name    string        `json:"name"`
	Changed bool          `json:"changed"`
	Images  []LoadedImage `json:"images"`
}

// LoadedImage is an image that was put on the nodes.
type LoadedImage struct {
	Name      string   `json:"name"`
	Digest    string   `json:"digest"`
	Platforms []string `json:"platforms"`
	// Nodes are those whose architecture it fits.
	Nodes []string `json:"nodes"`
}

// LoadImage puts container images on a cluster's nodes, in place of any with the same tags, and
// serves them to nodes that are added later. file need have only a name, as from [Find].
func LoadImage(ctx context.Context, file *clusterfile.Clusterfile, images ImageSources, opts Options) (*LoadResult, error) {
	load := &loadimage.Load{Names: images.Names, Paths: images.Archives}
	defer load.Close()
	ctx, s, err := begin(ctx, file, opts, changing.orDryRun(opts))
	if err != nil {
		return nil, err
	}
	defer s.end()
	err = s.run(ctx, loadPhases(load))
	var names []string
	for _, loaded := range load.Loaded {
		names = append(names, loaded.Name)
	}
	if s.journal(ctx, "load-image", err, names...); err != nil {
		return nil, err
	}
	result := &LoadResult{Name: file.Metadata.Name, Changed: s.state.Changed.Load()}
	for _, loaded := range load.Loaded {
		result.Images = append(result.Images, LoadedImage(loaded))
	}
	return result, nil
}
