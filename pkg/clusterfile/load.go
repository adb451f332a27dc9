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
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/pkg/clusterfile/internal/dialect"
)

// LoadOptions say where a Clusterfile comes from.
type LoadOptions struct {
	// Filename names the file in problems. Default: Clusterfile.
	Filename string
	// Dir is where relative paths start. Default: the working directory.
	Dir string
	// Name, if set, replaces metadata.name.
	Name string
	// ValueFiles are the paths of YAML files that give a template its .Values. Later ones win.
	ValueFiles []string
	// Set lists values in the syntax of Helm's --set, such as a.b=c. They beat ValueFiles.
	Set []string
	// SetString is like Set, which it beats, but its values are always text.
	SetString []string
	// Env beats spec.env and the env of the groups.
	Env Env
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

// Load reads a Clusterfile of Slipway, sealos or sealer, renders it if it is a template, applies
// the defaults and validates it. Any error is an [*Error].
func Load(r io.Reader, opts LoadOptions) (*Clusterfile, error) {
	report := newReport(cmp.Or(opts.Filename, "Clusterfile"))
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(report.file, err)
	}
	text, ok := decodeText(data, report)
	if !ok {
		return nil, report.err()
	}
	c := read(text, opts, report)
	if c != nil {
		if opts.Name != "" {
			c.Metadata.Name = opts.Name
			report.lines["metadata.name"] = 0
		}
		c.revision = revisionIn(text)
		c.OverrideEnv(opts.Env)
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
func read(text string, opts LoadOptions, r *report) *Clusterfile {
	var origin lineOrigins
	rendered := opts.hasValues() || isTemplate(text)
	if rendered {
		var ok bool
		if text, origin, ok = renderTemplate(text, opts, r); !ok {
			return nil
		}
	}
	roots, err := parseYAML(text)
	if err != nil {
		explainSyntax(text, err, r)
		origin.moveProblems(r.problems)
		return nil
	}
	origin.moveNodes(roots)
	if from := dialect.Of(roots); from != dialect.Native {
		return readDialect(from, roots, opts.Env, r)
	}
	docs, ok := expandDocuments(roots, r)
	if !ok {
		return nil
	}
	c := readV1(docs, r)
	if c != nil && !rendered {
		c.notices = unrenderedActions(text, docs, r.file)
	}
	return c
}

// readDialect reads the documents of a sealos or sealer file as those of slipway/v1.
func readDialect(from dialect.Dialect, roots []*yaml.Node, env Env, r *report) *Clusterfile {
	var notices []dialect.Note
	for _, root := range roots {
		notices = append(notices, dialect.DropRepeatedKeys(root)...)
	}
	docs, ok := expandDocuments(roots, r)
	if !ok {
		return nil
	}
	translated := dialect.Translate(from, docs, env)
	r.addAll(translated.Refusals)
	if len(translated.Refusals) > 0 {
		return nil
	}
	c := readV1(translated.Documents, r)
	if c == nil {
		return nil
	}
	c.notices = r.inFile(append(notices, translated.Notices...))
	slices.SortStableFunc(c.notices, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	c.notices = slices.Compact(c.notices)
	return c
}

// complete does what follows decoding, for every dialect and for flags alike.
func (c *Clusterfile) complete(dir string, r *report) {
	c.applyDefaults(r)
	c.resolvePaths(dir, r)
	c.validate(r)
	c.completeKubeadm(r)
}
