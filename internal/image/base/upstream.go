package base

import (
	"context"
	"errors"

	"github.com/slipway/slipway/internal/image"
)

// Mirrors replaces upstream's addresses. An empty field comes from the environment, else is upstream's.
type Mirrors struct {
	Kubernetes, Containerd, Runc, CNI, KubernetesRegistry, DockerHub string
}

// UpstreamOptions adjusts FromUpstream.
type UpstreamOptions struct {
	// Name defaults to kubernetes:VERSION.
	Name string
	// Architectures holds amd64, arm64 or both. The default is this machine's.
	Architectures []string
	// CacheDir keeps downloads, whole or cut short, in a folder "downloads" of its own.
	CacheDir string
	Mirrors  Mirrors
	// Progress, if set, is told the bytes done in each step. Calls do not overlap.
	Progress func(step string, done, total int64)
}

// FromUpstream makes a base image from the official releases.
func FromUpstream(_ context.Context, _ *image.Store, version string, _ UpstreamOptions) (image.Summary, error) {
	if _, err := upstreamVersions(version); err != nil {
		return image.Summary{}, err
	}
	return image.Summary{}, errors.ErrUnsupported
}
