package base

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/download"
)

// The members that are taken from each archive. These patterns, and the one for
// sonames, also keep every name from upstream inside the scratch folder.
var (
	containerdMembers = regexp.MustCompile(`^bin/(containerd|containerd-shim-runc-v2|ctr)$`)
	helmMembers       = regexp.MustCompile(`^linux-(amd64|arm64)/helm$`)
	registryMembers   = regexp.MustCompile(`^registry$`)
	// That leaves out LICENSE and README.md.
	cniMembers    = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	sonamePattern = regexp.MustCompile(`^\w[\w.+-]*$`)
)

// unpack lays out a release that is in the cache. The result reads from there and from scratch.
func (r *release) unpack(ctx context.Context, cache *download.Cache, scratch string) (contents, error) {
	programs, err := r.programs(ctx, cache, filepath.Join(scratch, "programs"))
	if err != nil {
		return contents{}, err
	}
	c := contents{arch: r.arch, versions: r.versions, repository: upstreamRepository, proxyModes: upstreamProxyModes, files: programs.nodeFiles()}

	// The two images have different C libraries, so each keeps its own.
	for _, from := range []struct {
		part, libraries, tool string
		takeForPolicy         func(*folder, context.Context, *image.Root, archive) error
	}{{nftImage, "lib", "nft", (*folder).takeIPTables}, {haproxyImage, "lib/haproxy", "haproxy", (*folder).takeOpenSSL}} {
		root, err := image.ReadRoot(ctx, cache.Dir, r.images[from.part].Manifest.Layers)
		if err != nil {
			return contents{}, fmt.Errorf("read the image that holds %s: %w", from.tool, err)
		}
		f := newFolder(filepath.Join(scratch, from.part))
		f.arch = r.arch
		if err := f.extract(ctx, root, "bin/"+from.tool, inEach(programDirs(), from.tool)); err != nil {
			return contents{}, fmt.Errorf("take %s from its image for %s: %w", from.tool, r.arch, err)
		}
		if err := f.addTool(c.files, from.tool, from.libraries); err != nil {
			return contents{}, err
		}
		if r.versions.NetworkPolicies != "" {
			if err := from.takeForPolicy(f, ctx, root, c.files); err != nil {
				return contents{}, err
			}
		}
	}

	if err := r.addKeepalived(ctx, cache, filepath.Join(scratch, keepalived), c.files); err != nil {
		return contents{}, err
	}

	for _, component := range r.versions.components() {
		img, err := r.systemImage(cache, component)
		if err != nil {
			return contents{}, err
		}
		c.images = append(c.images, img)
	}
	return c, nil
}

// programs gathers what runs on a node as it is.
func (r *release) programs(ctx context.Context, cache *download.Cache, dir string) (*folder, error) {
	f := newFolder(dir)
	f.arch = r.arch
	needed := slices.Concat(inDir("bin", hostPrograms()), inDir("cni", cniPlugins()))
	for _, part := range slices.Sorted(maps.Keys(r.files)) {
		var err error
		switch local := cache.Path(r.files[part].Digest); part {
		case containerdArchive:
			err = f.untar(ctx, local, containerdMembers, "bin")
		case cniArchive:
			err = f.untar(ctx, local, cniMembers, "cni")
		case helmArchive:
			needed, err = append(needed, HelmProgram), f.untar(ctx, local, helmMembers, "bin")
		case registryArchive:
			needed, err = append(needed, RegistryProgram), f.untar(ctx, local, registryMembers, "bin")
		default:
			err = f.adopt("bin/"+part, local)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.files[part].Name, err)
		}
	}
	for _, name := range needed {
		if f.objects[name] == nil {
			return nil, fmt.Errorf("the release archives for %s lack %s", r.arch, name)
		}
	}
	return f, nil
}

// adopt adds a file that must be a program or library for the folder's architecture.
func (f *folder) adopt(name, local string) error {
	file, err := statFile(local)
	if err != nil {
		return err
	}
	o, err := readObject(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path.Base(name), err)
	}
	if o.arch != f.arch {
		return fmt.Errorf("%s is built for %s, not %s", path.Base(name), o.arch, f.arch)
	}
	f.files[name], f.objects[name] = file, o
	return nil
}

// save writes a file into the folder, and adopts it.
func (f *folder) save(ctx context.Context, name string, from io.Reader) error {
	local := filepath.Join(f.dir, name)
	if err := errors.Join(ctx.Err(), os.MkdirAll(filepath.Dir(local), 0o700)); err != nil {
		return err
	}
	file, err := os.Create(local)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return f.adopt(name, local)
}

func (f *folder) untar(ctx context.Context, local string, wanted *regexp.Regexp, dir string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for members := tar.NewReader(plain); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if name := path.Clean(header.Name); header.Typeflag == tar.TypeReg && wanted.MatchString(name) {
			if err := f.save(ctx, dir+"/"+path.Base(name), members); err != nil {
				return err
			}
		}
	}
}

func programDirs() []string {
	return []string{"usr/local/sbin", "usr/local/bin", "usr/sbin", "usr/bin", "sbin", "bin"}
}

// libraryDirs follows the order in which Debian's loader looks.
func libraryDirs(arch string) []string {
	return []string{"usr/local/lib", "lib/" + triplet(arch), "usr/lib/" + triplet(arch), "lib64", "usr/lib64", "lib", "usr/lib"}
}

func triplet(arch string) string {
	return map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}[arch]
}

func inEach(dirs []string, name string) []string {
	paths := make([]string, len(dirs))
	for i, dir := range dirs {
		paths[i] = dir + "/" + name
	}
	return paths
}

// extract saves the first of the places that an image has, and all that it loads.
func (f *folder) extract(ctx context.Context, root *image.Root, name string, places []string) error {
	if f.objects[name] != nil {
		return nil
	}
	content, err := openFirst(root, places)
	if err != nil {
		return err
	}
	if err := errors.Join(f.save(ctx, name, content), content.Close()); err != nil {
		return err
	}
	o := f.objects[name]
	if o.loader != "" {
		if err := f.extract(ctx, root, "lib/"+o.loaderName(), []string{o.loader}); err != nil {
			return err
		}
	}
	for _, soname := range o.libraries {
		if !sonamePattern.MatchString(soname) {
			return fmt.Errorf("%s needs %.80q, which is not the name of a library", path.Base(name), soname)
		}
		if err := f.extract(ctx, root, "lib/"+soname, inEach(libraryDirs(f.arch), soname)); err != nil {
			return err
		}
	}
	return nil
}

func openFirst(root *image.Root, places []string) (io.ReadCloser, error) {
	for _, place := range places {
		if file, ok := root.File(place); ok {
			return file.Open()
		}
	}
	return nil, fmt.Errorf("the image has no %s", path.Base(places[0]))
}

// systemImage keeps the manifest and the layers as they are, so the digests are upstream's.
func (r *release) systemImage(cache *download.Cache, component string) (systemImage, error) {
	img, layout := r.images[component], ociLayout{}
	for _, layer := range img.Layers {
		file, err := statFile(cache.Path(layer.Digest))
		if err != nil {
			return systemImage{}, err
		}
		layout.put(layer.Digest, file.content())
	}
	layout.put(img.Manifest.Config.Digest, bytesContent(img.RawConfig))
	entry, err := layout.addBlob(img.MediaType, bytesContent(img.RawManifest))
	if err != nil {
		return systemImage{}, err
	}
	entry.Platform = &v1.Platform{OS: "linux", Architecture: r.arch}
	return layout.finish(component, r.versions.upstreamRef(component), entry, img.Manifest.Config.Digest)
}
