// Package scan finds the container images that an application's manifests, charts, commands and lists name.
package scan

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/apps/shell"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/build/text"
)

// The folders that are searched.
const (
	ManifestsDir = "manifests"
	ChartsDir    = "charts"
	ListsDir     = "images/shim"
)

const (
	maxFileSize = 32 << 20
	// unknown stands for a value that only apply will have. It can be any part of an image's name.
	unknown = shell.Unknown
	// StandIn is the value to give a secret in files that are rendered before the search.
	StandIn  = unknown
	listCure = "list the image in a file under " + ListsDir + "/ to embed it"
)

// File is a file that may be searched.
type File struct {
	Size int64
	Open func() (io.ReadCloser, error)
}

// Files are by path, with forward slashes.
type Files map[string]File

// FilesOf takes those of a cluster image.
func FilesOf(all []image.File) Files {
	files := Files{}
	for _, file := range all {
		files[file.Path] = File{Size: file.Size, Open: file.Open}
	}
	return files
}

// Found is a container image that a file names.
type Found struct {
	// Name has a host, and either a tag or a digest.
	Name string
	// Written is the name as Place has it.
	Written, Place string
	// Archive is the file that holds the image, if no registry does.
	Archive string
	// Mentioned is set in Result.Mentions.
	Mentioned bool
}

// Result has each image once, in order of name.
type Result struct {
	Images []Found
	// Mentions are plainly images, in places where nothing says that they will be pulled.
	Mentions []Found
	Warnings []string
	// Problems are files that could not be searched.
	Problems []string
	// Objects are the Kubernetes objects that the files and commands describe, but for Secrets.
	Objects []*unstructured.Unstructured
}

// Options say how the files will be used.
type Options struct {
	// Env has NAME=value entries, for the templates.
	Env []string
	// KubeVersion is the one that charts see. The default is that of the default base.
	KubeVersion string
	// Commands are the shell lines that install the files.
	Commands []string
}

type search struct {
	Result
	files       Files
	env         map[string]string
	kubeVersion string
	// installed has the charts that commands install, and customized the files that kustomize reads.
	installed     map[string]chartUse
	customized    map[string]bool
	usesKustomize bool
	// inText says that the objects at hand are text within another, and so only mention images.
	inText bool
}

// Search opens no connection.
func Search(ctx context.Context, files Files, opts Options) Result {
	s := &search{files: files, env: map[string]string{}, kubeVersion: cmp.Or(opts.KubeVersion, DefaultKubeVersion())}
	s.installed, s.customized = map[string]chartUse{}, map[string]bool{}
	for _, entry := range opts.Env {
		name, value, _ := strings.Cut(entry, "=")
		s.env[name] = value
	}
	s.commands(ctx, opts.Commands)
	s.manifests()
	s.charts(ctx)
	for _, path := range files.under(ListsDir) {
		s.note(path, s.list(path))
	}
	s.Images, s.Mentions = distinct(s.Images), distinct(s.Mentions)
	s.Mentions = slices.DeleteFunc(s.Mentions, func(mention Found) bool {
		return slices.ContainsFunc(s.Images, func(found Found) bool { return found.Name == mention.Name })
	})
	return s.Result
}

func distinct(images []Found) []Found {
	slices.SortStableFunc(images, func(a, b Found) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(images, func(a, b Found) bool { return a.Name == b.Name })
}

func (s *search) note(place string, problem error) {
	if problem != nil {
		s.Problems = append(s.Problems, fmt.Sprintf("%s: %v", place, problem))
	}
}

func (s *search) warn(place, format string, args ...any) {
	if warning := place + ": " + fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

func (f Files) under(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(path string) bool { return dir != "." && !strings.HasPrefix(path, dir+"/") })
}

func (f File) bytes() ([]byte, error) {
	if f.Size > maxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return image.ReadUpTo(f.Open, maxFileSize)
}

// Text reads the whole file.
func (f File) Text() (string, error) {
	data, err := f.bytes()
	if err != nil {
		return "", err
	}
	return text.Decode(data)
}

// fullName spells a name as the kubelet pulls it: beside a digest, a tag does not count.
func fullName(written string) (string, error) {
	named, err := reference.ParseDockerRef(written)
	if err != nil {
		return "", fmt.Errorf("%.200q is not the name of an image", written)
	}
	return named.String(), nil
}

// add takes what is known to be meant as an image.
func (s *search) add(place, written string) {
	if strings.Contains(strings.ToLower(written), unknown) {
		s.warn(place, "the image %q is not known until apply; give its variables a default, or %s", shown(written), listCure)
		return
	}
	name, err := fullName(written)
	if err != nil {
		s.warn(place, "%v; if a command fills it in, %s", err, listCure)
		return
	}
	s.Images = append(s.Images, Found{Name: name, Written: written, Place: place})
}

func (s *search) list(path string) error {
	// Such as .gitkeep, .DS_Store and editors' swap files.
	if strings.Contains(path, "/.") {
		return nil
	}
	content, err := s.files[path].Text()
	for line, written := range text.Entries(content) {
		place := fmt.Sprintf("%s:%d", path, line)
		if name, err := fullName(written); err != nil {
			s.note(place, fmt.Errorf("%w: write one on each line, such as nginx:1.27", err))
		} else {
			s.Images = append(s.Images, Found{Name: name, Written: written, Place: place})
		}
	}
	return err
}
