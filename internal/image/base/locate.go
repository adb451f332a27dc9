package base

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image/download"
)

const maxParallelLookups = 4

// The parts that are neither a system image nor a program under its own name.
const (
	containerdArchive = "containerd"
	cniArchive        = "cni"
	helmArchive       = "helm"
	registryArchive   = "registry"
	haproxyImage      = "haproxy"
	nftImage          = "nft"
)

// release is all that upstream has for one architecture, found but not yet downloaded.
type release struct {
	arch     string
	versions Versions
	files    map[string]download.File
	images   map[string]*download.Image
	// packages hold keepalived. There are none if the base is to lack it.
	packages []download.File
}

// releaseFile is a file in a folder of a source, with the list of checksums beside it.
type releaseFile struct {
	from                    source
	folder, name, checksums string
}

type releaseImage struct {
	from            source
	repository, tag string
}

func (s *sources) files(v Versions, arch string) map[string]releaseFile {
	// The static build, because the usual one needs a recent glibc.
	containerd := fmt.Sprintf("containerd-static-%s-linux-%s.tar.gz", strings.TrimPrefix(v.Containerd, "v"), arch)
	cni := fmt.Sprintf("cni-plugins-linux-%s-%s.tgz", arch, v.CNI)
	files := map[string]releaseFile{
		containerdArchive: {s.containerd, v.Containerd, containerd, containerd + ".sha256sum"},
		cniArchive:        {s.cni, v.CNI, cni, cni + ".sha256"},
		"runc":            {s.runc, v.Runc, "runc." + arch, "runc.sha256sum"},
	}
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		files[program] = releaseFile{s.kubernetes, v.Kubernetes + "/bin/linux/" + arch, program, program + ".sha256"}
	}
	// A stored base that lacks these gets its further architectures without them.
	if v.Helm != "" {
		helm := fmt.Sprintf("helm-%s-linux-%s.tar.gz", v.Helm, arch)
		files[helmArchive] = releaseFile{s.helm, "", helm, helm + ".sha256"}
	}
	if v.Registry != "" {
		registry := fmt.Sprintf("registry_%s_linux_%s.tar.gz", strings.TrimPrefix(v.Registry, "v"), arch)
		files[registryArchive] = releaseFile{s.distribution, v.Registry, registry, registry + ".sha256"}
	}
	return files
}

func (s *sources) images(v Versions) map[string]releaseImage {
	images := map[string]releaseImage{
		haproxyImage: {s.dockerHub, "library/haproxy", v.HAProxy},
		nftImage:     {s.kubernetesRegistry, KubeProxy, nftTag},
	}
	for _, component := range v.components() {
		from := s.kubernetesRegistry
		if onDockerHub(component) {
			from = s.dockerHub
		}
		images[component] = releaseImage{from, upstreamPath(component), v.tag(component)}
	}
	return images
}

// locate reads checksums and manifests, so that a part that is absent is known before any long download.
func (s *sources) locate(ctx context.Context, v Versions, arch string) (*release, error) {
	r := &release{arch: arch, versions: v, files: map[string]download.File{}, images: map[string]*download.Image{}}
	var err error
	if r.packages, err = s.packages(v, arch); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelLookups)
	for part, f := range s.files(v, arch) {
		group.Go(func() error {
			found, err := f.from.Release(ctx, f.from.url.JoinPath(f.folder), f.name, f.checksums)
			if err != nil {
				return f.from.withCure(err)
			}
			mu.Lock()
			defer mu.Unlock()
			r.files[part] = found
			return nil
		})
	}
	for part, i := range s.images(v) {
		group.Go(func() error {
			found, err := i.locate(ctx, arch)
			if err != nil {
				return i.from.withCure(err)
			}
			mu.Lock()
			defer mu.Unlock()
			r.images[part] = found
			return nil
		})
	}
	return r, group.Wait()
}

func (i releaseImage) locate(ctx context.Context, arch string) (*download.Image, error) {
	ref, err := i.from.reference(i.repository, i.tag)
	if err != nil {
		return nil, err
	}
	found, err := i.from.Image(ctx, ref, arch)
	if errors.Is(err, download.ErrNotFound) && i.from.mirrored && i.repository == upstreamPath(CoreDNS) {
		// A mirror made for kubeadm's imageRepository has it one level up.
		if found, err := (releaseImage{i.from, CoreDNS, i.tag}).locate(ctx, arch); err == nil {
			return found, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("find %s for %s: %w", ref.Name(), arch, err)
	}
	return found, nil
}

func (r *release) downloads() []download.File {
	files := slices.Collect(maps.Values(r.files))
	for _, img := range r.images {
		files = append(files, img.Layers...)
	}
	return files
}
