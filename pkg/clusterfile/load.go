// Package clusterfile reads and checks Clusterfiles, which describe a cluster:
// its images, its networks and its hosts. The format is in docs/clusterfile.md.
//
// Loading is offline. It opens no connection, key or image, and reports all
// problems together in an [*Error].
package clusterfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// LoadOptions say where a Clusterfile comes from.
type LoadOptions struct {
	// Filename names the file in problems. Default: Clusterfile.
	Filename string
	// Dir is where relative paths start. Default: the working directory.
	Dir string
	// Name, if set, replaces metadata.name.
	Name string
}

// LoadFile loads the Clusterfile at path; its relative paths start beside it.
func LoadFile(path string) (*Clusterfile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = f.Close() }()
	return Load(f, LoadOptions{Filename: path, Dir: filepath.Dir(path)})
}

// Load reads a Clusterfile, applies the defaults and validates it. Any error is an [*Error].
func Load(r io.Reader, opts LoadOptions) (*Clusterfile, error) {
	report := newReport(cmp.Or(opts.Filename, "Clusterfile"))
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(report.file, err)
	}
	c := read(data, report)
	if c != nil {
		if opts.Name != "" {
			c.Metadata.Name = opts.Name
			report.lines["metadata.name"] = 0
		}
		c.complete(opts.Dir, report)
	}
	if err := report.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func unreadable(file string, err error) error {
	reason := err
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		reason = pathErr.Err
	}
	return &Error{Problems: []Problem{{File: file, Message: "cannot be read: " + reason.Error()}}, cause: err}
}

// read decodes the file in its dialect. It returns nil, having reported why, if
// there is no cluster to validate.
func read(data []byte, r *report) *Clusterfile {
	if len(data) > maxFileBytes {
		r.addAt(0, "", "the file is larger than the limit of %d MiB", maxFileBytes>>20)
		return nil
	}
	text, ok := plainText(data, r)
	if !ok {
		return nil
	}
	docs, ok := readDocuments(text, r)
	if !ok {
		return nil
	}
	for _, doc := range docs {
		if tool, line := foreignDialect(doc); tool != "" {
			r.problems = nil // it is not to be judged by our rules
			r.addAt(line, "apiVersion", "this is a %s Clusterfile, which Slipway does not read yet; write it as %s (see docs/clusterfile.md)", tool, APIVersion)
			return nil
		}
	}
	return readV1(docs, r)
}

// foreignDialect names the other tool that a document was written for, if any.
func foreignDialect(doc *yaml.Node) (tool string, line int) {
	version, line := lookup(doc, "apiVersion")
	group, _, _ := strings.Cut(version, "/")
	switch {
	case strings.HasSuffix(group, "sealos.io"):
		return "sealos", line
	case strings.HasPrefix(group, "sealer.") || group == "zlink.aliyun.com":
		return "sealer", line
	}
	return "", 0
}

// complete does what follows decoding, for every dialect and for flags alike.
func (c *Clusterfile) complete(dir string, r *report) {
	c.applyDefaults(r)
	c.resolvePaths(dir, r)
	c.validate(r)
	c.completeKubeadm(r)
}
