package base

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/slipway/slipway/internal/image"
)

// Options adjusts FromDir.
type Options struct {
	// Name defaults to kubernetes:VERSION.
	Name string
	// Progress, if set, is told the bytes done in each step. Calls do not overlap.
	Progress func(step string, done, total int64)
}

// FromDir makes a base image from a folder laid out as docs/images.md says. The
// same files always give the same digest. A folder that will not do gives a
// *FolderError, before anything is written.
func FromDir(ctx context.Context, store *image.Store, dir string, opts Options) (image.Summary, error) {
	f, err := readFolder(dir)
	if err != nil {
		return image.Summary{}, err
	}
	name, err := image.NormalizeName(cmp.Or(opts.Name, namePrefix+f.versions.Kubernetes))
	if err != nil {
		return image.Summary{}, err
	}
	modes, _ := f.modes()
	c := contents{arch: f.arch, versions: f.versions, repository: repository, proxyModes: strings.Join(modes, ","), files: f.nodeFiles()}
	if c.images, err = f.systemImages(ctx, image.StepProgress(opts.Progress, "Assembling system images")); err != nil {
		return image.Summary{}, err
	}
	for _, tool := range append(tools(), f.conntrack()...) {
		if err := f.addTool(c.files, tool, "lib"); err != nil {
			return image.Summary{}, err
		}
	}
	if f.versions.Keepalived != "" {
		if err := f.addTool(c.files, keepalived, keepalivedLibraries); err != nil {
			return image.Summary{}, err
		}
	}
	if f.versions.NetworkPolicies != "" {
		if err := errors.Join(f.addIPTables(c.files), f.addTool(c.files, OpenSSL, "lib")); err != nil {
			return image.Summary{}, err
		}
	}
	return c.commit(ctx, store, name, image.StepProgress(opts.Progress, "Compressing layers"))
}
