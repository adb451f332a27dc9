package base

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// downloadsDir has the version of its format in its name.
const downloadsDir = "downloads/v1"

// UpstreamOptions adjusts FromUpstream.
type UpstreamOptions struct {
	// Name defaults to kubernetes:VERSION.
	Name string
	// Architectures holds amd64, arm64 or both. The default is this machine's.
	Architectures []string
	// CacheDir keeps downloads, whole or cut short, in a folder "downloads" of its own.
	// If it is empty, nothing is kept.
	CacheDir string
	Mirrors  Mirrors
	// Progress, if set, is told the bytes done in each step. Calls do not overlap.
	Progress func(step string, done, total int64)
}

// order is what FromUpstream has been asked for, checked.
type order struct {
	name     string
	archs    []string
	versions Versions
	sources  *sources
	close    func()
}

// Check returns, offline, the error that FromUpstream would find in its arguments.
func (o UpstreamOptions) Check(version string) error {
	_, err := o.order(version)
	return err
}

func (o UpstreamOptions) order(version string) (*order, error) {
	versions, err := upstreamVersions(version)
	if err != nil {
		return nil, err
	}
	name, err := image.NormalizeName(cmp.Or(o.Name, namePrefix+versions.Kubernetes))
	if err != nil {
		return nil, err
	}
	archs := slices.Compact(slices.Sorted(slices.Values(o.Architectures)))
	if len(archs) == 0 {
		archs = []string{runtime.GOARCH}
	}
	for _, arch := range archs {
		if arch != "amd64" && arch != "arm64" {
			return nil, fmt.Errorf("no base can be made for %q: use linux/amd64 or linux/arm64", arch)
		}
	}
	transport := download.NewTransport()
	from, err := o.Mirrors.sources(transport)
	if !from.debian.mirrored {
		versions.Keepalived = ""
	}
	return &order{name: name, archs: archs, versions: versions, sources: from, close: transport.CloseIdleConnections}, err
}

// FromUpstream makes a base image from the official releases, or adds
// architectures to one. The same releases always give the same digest.
func FromUpstream(ctx context.Context, store *image.Store, version string, opts UpstreamOptions) (image.Summary, error) {
	o, err := opts.order(version)
	if err != nil {
		return image.Summary{}, err
	}
	defer o.close()
	if err := o.matchStored(store); err != nil {
		return image.Summary{}, err
	}
	var releases []*release
	for _, arch := range o.archs {
		found, err := o.sources.locate(ctx, o.versions, arch)
		if err != nil {
			return image.Summary{}, err
		}
		releases = append(releases, found)
	}

	if opts.CacheDir == "" {
		if opts.CacheDir, err = os.MkdirTemp("", "slipway-base-"); err != nil {
			return image.Summary{}, err
		}
		defer os.RemoveAll(opts.CacheDir)
	}
	cache, err := download.OpenCache(ctx, filepath.Join(opts.CacheDir, downloadsDir))
	if err != nil {
		return image.Summary{}, err
	}
	defer cache.Close()
	if err := o.fetchKeepalived(ctx, cache, releases, opts); err != nil {
		return image.Summary{}, err
	}
	return makeReleases(ctx, store, cache, releases, Options{Name: o.name, Progress: opts.Progress})
}

// matchStored takes over the versions of the architectures that stay under the
// name, which another version of Slipway may have pinned.
func (o *order) matchStored(store *image.Store) error {
	// An image that cannot be read is replaced or reported when the new one is stored.
	byArch, _ := store.Labels(o.name)
	for arch, labels := range byArch {
		if slices.Contains(o.archs, arch) {
			continue
		}
		stored := &Base{Payload: &image.Payload{Labels: labels}}
		if missing := stored.readLabels(); len(missing) > 0 || !IsUpstream(stored) || stored.Versions.Kubernetes != o.versions.Kubernetes {
			return fmt.Errorf("the name %s is taken by an image for %s that is not upstream's %s: remove that first, or choose another name",
				o.name, arch, o.versions.Kubernetes)
		}
		o.versions = stored.Versions
	}
	return nil
}

// makeReleases stores nothing until every architecture has been downloaded and checked.
func makeReleases(ctx context.Context, store *image.Store, cache *download.Cache, releases []*release, opts Options) (summary image.Summary, err error) {
	var files []download.File
	for _, r := range releases {
		files = append(files, r.downloads()...)
	}
	if err := cache.Fetch(ctx, files, image.StepProgress(opts.Progress, "Downloading")); err != nil {
		return image.Summary{}, err
	}

	// The name is fixed, so that what a killed run left is overwritten and removed by the next.
	scratch := filepath.Join(cache.Dir, "unpacked")
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	all := make([]contents, len(releases))
	for i, r := range releases {
		if all[i], err = r.unpack(ctx, cache, filepath.Join(scratch, r.arch)); err != nil {
			return image.Summary{}, err
		}
	}
	for _, c := range all {
		if summary, err = c.commit(ctx, store, opts.Name, image.StepProgress(opts.Progress, "Compressing layers for "+c.arch)); err != nil {
			return image.Summary{}, err
		}
	}
	return summary, nil
}
