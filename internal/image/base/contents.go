package base

import (
	"bytes"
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

// contents is a base image for one architecture, wherever its parts came from.
type contents struct {
	arch                   string
	versions               Versions
	repository, proxyModes string
	// files holds all but the system images.
	files  archive
	images []systemImage
}

func (c contents) commit(ctx context.Context, store *image.Store, name string, progress func(done, total int64)) (_ image.Summary, err error) {
	files := maps.Clone(c.files)
	for _, img := range c.images {
		files[img.record.Path] = member{content: content{size: img.layout.size(), write: img.layout.write}, mode: modePublic}
	}
	labels, err := c.labels()
	if err != nil {
		return image.Summary{}, err
	}

	w, err := store.NewWriter()
	if err != nil {
		return image.Summary{}, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	layers, err := w.AddLayers(ctx, splitLayers(files), progress)
	if err != nil {
		return image.Summary{}, err
	}
	return w.Commit(name, c.arch, v1.Config{Labels: labels}, layers)
}

// member takes no mode from the disk, where umasks and zip files change them.
func (f *folder) member(name string, mode int64) member {
	return member{content: f.files[name].content(), mode: mode}
}

// nodeFiles returns what goes to nodes as it is.
func (f *folder) nodeFiles() archive {
	files := archive{}
	// Static files may hold keys, and only root reads them.
	for dir, mode := range map[string]int64{"bin": modeProgram, "cni": modeProgram, "etc": modePublic, "statics": modePrivate} {
		for _, name := range f.under(dir) {
			files[name] = f.member(name, mode)
		}
	}
	for _, inImage := range slices.Concat(f.versions.components(), f.modeHelpers()) {
		delete(files, "bin/"+inImage)
	}
	return files
}

// addTool puts a dynamically linked tool in tools/, its loader and libraries in
// libraries below that, and a script that starts it in bin/.
func (f *folder) addTool(files archive, tool, libraries string) error {
	program := "bin/" + tool
	files[program] = f.member(program, modeProgram)
	o := f.objects[program]
	if o.loader == "" {
		return nil
	}
	wrapper, err := template.New("wrapper").Parse(wrapperTemplate)
	if err != nil {
		return err
	}
	var script bytes.Buffer
	if err := wrapper.Execute(&script, struct{ Dir, Libraries, Loader, Name string }{ToolsDir, libraries, o.loaderName(), tool}); err != nil {
		return err
	}
	files["tools/"+tool] = files[program]
	files[program] = member{content: bytesContent(script.Bytes()), mode: modeProgram}
	for _, name := range append(f.libraries([]string{program}), o.loaderName()) {
		files[path.Join("tools", libraries, name)] = f.member("lib/"+name, modeProgram)
	}
	return nil
}

func (c contents) labels() (map[string]string, error) {
	var records []image.SystemImage
	for _, img := range c.images {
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
		labelRepository:         c.repository,
		labelProxyModes:         c.proxyModes,
	}
	for _, field := range c.versions.allFields() {
		if *field.value != "" {
			labels[image.LabelVersionPrefix+field.key] = *field.value
		}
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
