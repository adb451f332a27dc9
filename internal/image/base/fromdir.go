package base

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway/slipway/internal/image"
)

// largeFile is the size from which a file gets a layer to itself, so that two
// bases that both hold it share the blob.
const largeFile = 4 << 20

//go:embed embedded/wrapper.sh.tmpl
var wrapperTemplate string

// Options adjusts FromDir.
type Options struct {
	// Name defaults to kubernetes:VERSION.
	Name string
	// Progress, if set, is told the bytes done in each step. Calls do not overlap.
	Progress func(step string, done, total int64)
}

func (o Options) progress(step string) func(done, total int64) {
	return func(done, total int64) {
		if o.Progress != nil {
			o.Progress(step, done, total)
		}
	}
}

// FromDir makes a base image from a folder laid out as docs/images.md says. The
// same files always give the same digest. A folder that will not do gives a
// *FolderError, before anything is written.
func FromDir(ctx context.Context, store *image.Store, dir string, opts Options) (_ image.Summary, err error) {
	f, err := readFolder(dir)
	if err != nil {
		return image.Summary{}, err
	}
	name, err := image.NormalizeName(cmp.Or(opts.Name, "kubernetes:"+f.versions.Kubernetes))
	if err != nil {
		return image.Summary{}, err
	}
	images, err := f.systemImages(ctx, opts.progress("Assembling system images"))
	if err != nil {
		return image.Summary{}, err
	}
	files, err := f.payload(images)
	if err != nil {
		return image.Summary{}, err
	}
	labels, err := f.labels(images)
	if err != nil {
		return image.Summary{}, err
	}

	w, err := store.NewWriter()
	if err != nil {
		return image.Summary{}, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	layers, err := w.AddLayers(ctx, splitLayers(files), opts.progress("Compressing layers"))
	if err != nil {
		return image.Summary{}, err
	}
	return w.Commit(name, f.arch, v1.Config{Labels: labels}, layers)
}

// member takes no mode from the disk, where umasks and zip files change them.
func (f *folder) member(name string, mode int64) member {
	return member{content: f.files[name].content(), mode: mode}
}

// payload lays out the files of the base image.
func (f *folder) payload(images []systemImage) (archive, error) {
	files := archive{}
	// Static files may hold keys, and only root reads them.
	for dir, mode := range map[string]int64{"bin": modeProgram, "cni": modeProgram, "etc": modePublic, "statics": modePrivate} {
		for _, name := range f.under(dir) {
			files[name] = f.member(name, mode)
		}
	}
	for _, img := range images {
		delete(files, "bin/"+img.record.Component)
		files[img.record.Path] = member{content: content{size: img.layout.size(), write: img.layout.write}, mode: modePublic}
	}
	for _, tool := range tools() {
		if err := f.wrap(files, tool); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// wrap moves a dynamically linked tool to tools/, with its loader and
// libraries, and leaves a script that starts it.
func (f *folder) wrap(files archive, tool string) error {
	program := "bin/" + tool
	o := f.objects[program]
	if o.loader == "" {
		return nil
	}
	wrapper, err := template.New("wrapper").Parse(wrapperTemplate)
	if err != nil {
		return err
	}
	var script bytes.Buffer
	if err := wrapper.Execute(&script, struct{ Dir, Loader, Name string }{ToolsDir, o.loaderName(), tool}); err != nil {
		return err
	}
	files["tools/"+tool] = files[program]
	files[program] = member{content: bytesContent(script.Bytes()), mode: modeProgram}
	for _, name := range append(f.libraries([]string{program}), o.loaderName()) {
		files[path.Join("tools/lib", name)] = f.member("lib/"+name, modeProgram)
	}
	return nil
}

func (f *folder) labels(images []systemImage) (map[string]string, error) {
	var records []image.SystemImage
	for _, img := range images {
		records = append(records, img.record)
	}
	list, err := json.Marshal(records)
	if err != nil {
		return nil, err
	}
	labels := map[string]string{
		image.LabelType:         string(image.TypeBase),
		image.LabelFormat:       strconv.Itoa(format),
		image.LabelSystemImages: string(list),
		labelRepository:         repository,
		labelProxyModes:         proxyModes,
	}
	for _, field := range f.versions.fields() {
		labels[image.LabelVersionPrefix+field.key] = *field.value
	}
	return labels, nil
}

// splitLayers gives a layer to each large file, and one to the rest of each
// top folder.
func splitLayers(files archive) []image.LayerSource {
	layers := map[string]archive{}
	for name, m := range files {
		key := name
		if m.size < largeFile {
			key, _, _ = strings.Cut(name, "/")
		}
		if layers[key] == nil {
			layers[key] = archive{}
		}
		layers[key][name] = m
	}
	var sources []image.LayerSource
	for _, key := range slices.Sorted(maps.Keys(layers)) {
		sources = append(sources, image.LayerSource{Size: layers[key].size(), WriteTar: layers[key].write})
	}
	return sources
}
