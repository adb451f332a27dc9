package base

import (
	"context"
	_ "embed"
	"encoding/json"
	"runtime"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image"
)

const (
	// repository names the images that Slipway assembles, which are not upstream's.
	repository = "slipway.local"

	programDir = "usr/local/bin"
	libraryDir = "usr/lib"
)

var (
	//go:embed embedded/passwd
	passwd string
	//go:embed embedded/group
	group string
	//go:embed embedded/nsswitch.conf
	nsswitch string
	//go:embed embedded/protocols
	protocols string
)

// systemImage is a container image, ready to be written as an OCI archive.
type systemImage struct {
	record image.SystemImage
	layout archive
}

// systemImages assembles an image around the program of each component.
func (f *folder) systemImages(ctx context.Context, progress func(done, total int64)) ([]systemImage, error) {
	components := f.versions.components()
	programs := inDir("bin", components)
	var (
		mu          sync.Mutex
		done, total int64
	)
	for _, program := range programs {
		total += f.files[program].info.Size()
	}
	progress(0, total)

	shared := f.sharedLayer(programs)
	images := make([]systemImage, len(components))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, component := range components {
		workers.Go(func() (err error) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if images[i], err = f.systemImage(component, shared); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done += f.files[programs[i]].info.Size()
			progress(done, total)
			return nil
		})
	}
	return images, workers.Wait()
}

// sharedLayer is the bottom of every image, so a node unpacks it only once.
func (f *folder) sharedLayer(programs []string) archive {
	layer := f.runtimeFiles(programs)
	layer["tmp/"] = member{mode: 0o1777}
	layer["etc/passwd"] = textFile(passwd)
	layer["etc/group"] = textFile(group)
	layer["etc/nsswitch.conf"] = textFile(nsswitch)
	return layer
}

// runtimeFiles places the loaders and libraries of programs for a container.
func (f *folder) runtimeFiles(programs []string) archive {
	files := archive{}
	for _, soname := range f.libraries(programs) {
		files[libraryDir+"/"+soname] = f.member("lib/"+soname, modeProgram)
	}
	for _, program := range programs {
		if o := f.objects[program]; o.loader != "" {
			files[strings.TrimPrefix(o.loader, "/")] = f.member("lib/"+o.loaderName(), modeProgram)
		}
	}
	return files
}

func textFile(text string) member {
	return member{content: bytesContent([]byte(text)), mode: modePublic}
}

func (f *folder) containerConfig(component string) v1.Config {
	config := v1.Config{
		// Loaders differ in where they look by themselves.
		Env:        []string{"PATH=/" + programDir, "LD_LIBRARY_PATH=/" + libraryDir},
		WorkingDir: "/",
		// kubeadm gives CoreDNS only arguments, and containerd gives pause nothing.
		Entrypoint: []string{"/" + programDir + "/" + component},
	}
	if component == KubeProxy && len(f.modeHelpers()) > 0 {
		config.Env = append(config.Env, "XTABLES_LIBDIR=/"+f.imageExtensionsDir())
	}
	if component == Pause {
		config.User = "65535:65535"
	}
	return config
}

func (f *folder) systemImage(component string, shared archive) (systemImage, error) {
	return f.taggedImage(component, f.versions.tag(component), shared)
}

func (f *folder) taggedImage(component, tag string, shared archive) (systemImage, error) {
	layers := []archive{shared}
	if component == KubeProxy {
		layers = append(layers, f.proxyLayer(shared))
	}
	top := archive{programDir + "/" + component: f.member("bin/"+component, modeProgram)}
	// These are where upstream's images have the program.
	if place, ok := map[string]string{Busybox: "bin/sh", NetworkPolicies: "bin/netpol"}[component]; ok {
		top[place] = member{mode: modeProgram, link: "/" + programDir + "/" + component}
	}
	layers = append(layers, top)

	layout := ociLayout{}
	config := v1.ConfigFile{OS: "linux", Architecture: f.arch, Config: f.containerConfig(component), RootFS: v1.RootFS{Type: "layers"}}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	for _, layer := range layers {
		// The base image compresses these once; no node then spends time on it.
		blob, err := layout.addBlob(types.OCIUncompressedLayer, content{write: layer.write})
		if err != nil {
			return systemImage{}, err
		}
		manifest.Layers = append(manifest.Layers, blob)
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, blob.Digest)
	}
	var err error
	if manifest.Config, err = layout.addDocument(types.OCIConfigJSON, config); err != nil {
		return systemImage{}, err
	}
	entry, err := layout.addDocument(types.OCIManifestSchema1, manifest)
	if err != nil {
		return systemImage{}, err
	}

	entry.Platform = config.Platform()
	return layout.finish(component, repository+"/"+component+":"+tag, entry, manifest.Config.Digest)
}

// ociLayout is an archive that holds blobs under their digests.
type ociLayout archive

// finish names the manifest at entry, which makes the layout one that containerd imports.
func (l ociLayout) finish(component, ref string, entry v1.Descriptor, config v1.Hash) (systemImage, error) {
	entry.Annotations = map[string]string{"io.containerd.image.name": ref, "org.opencontainers.image.ref.name": ref}
	index, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{entry}})
	if err != nil {
		return systemImage{}, err
	}
	l["index.json"] = textFile(string(index))
	l["oci-layout"] = textFile(`{"imageLayoutVersion":"1.0.0"}`)

	return systemImage{layout: archive(l), record: image.SystemImage{
		Component:    component,
		Ref:          ref,
		Digest:       entry.Digest.String(),
		ConfigDigest: config.String(),
		Path:         "images/" + component + ".tar",
		MasterOnly:   masterOnly(component),
	}}, nil
}

func (l ociLayout) put(digest v1.Hash, c content) {
	l["blobs/"+digest.Algorithm+"/"+digest.Hex] = member{content: c, mode: modePublic}
}

// addBlob reads the content to learn its name and size, and keeps none of it.
func (l ociLayout) addBlob(mediaType types.MediaType, c content) (v1.Descriptor, error) {
	digester := image.NewDigester()
	if err := c.write(digester); err != nil {
		return v1.Descriptor{}, err
	}
	c.size = digester.Size()
	l.put(digester.Digest(), c)
	return v1.Descriptor{MediaType: mediaType, Digest: digester.Digest(), Size: c.size}, nil
}

func (l ociLayout) addDocument(mediaType types.MediaType, document any) (v1.Descriptor, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return v1.Descriptor{}, err
	}
	return l.addBlob(mediaType, bytesContent(data))
}
