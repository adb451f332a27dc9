package clusterfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/strvals"
)

// values are a template's .Values: mappings, lists and plain values of any shape.
type values = map[string]any

func (opts LoadOptions) hasValues() bool {
	return len(opts.ValueFiles)+len(opts.Set)+len(opts.SetString) > 0
}

// readValues lays the files over each other, and then what is set, as Helm does.
func readValues(opts LoadOptions, r *report) (values, bool) {
	merged, faults := values{}, len(r.problems)
	for _, path := range opts.ValueFiles {
		own := newReport(path)
		for _, doc := range readValueFile(path, own) {
			if layer, ok := valueOf(doc).(values); ok {
				mergeValues(merged, layer)
			} else {
				own.addAt(doc.Line, "", "a values file must hold entries, written as key: value")
			}
		}
		r.problems = append(r.problems, own.problems...)
	}
	setValues(merged, "--set", opts.Set, strvals.ParseInto, r)
	setValues(merged, "--set-string", opts.SetString, strvals.ParseIntoString, r)
	return merged, len(r.problems) == faults
}

func setValues(into values, flag string, entries []string, parse func(string, values) error, r *report) {
	for i, entry := range entries {
		// Helm's message may repeat part of a password.
		if parse(entry, into) != nil {
			r.problems = append(r.problems, Problem{Path: flag, Message: fmt.Sprintf(
				`number %d must be key=value, such as a.b=c or a={x,y}, and fit the values before it; write a comma in a value as \,`, i+1)})
		}
	}
}

func readValueFile(path string, r *report) []*yaml.Node {
	if strings.Contains(path, "://") {
		// The address may hold a token.
		r.file = "--values"
		r.addAt(0, "", "takes a file, not a URL; download it first")
		return nil
	}
	data, err := readStart(path, maxFileBytes+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		r.addAt(0, "", "cannot be read: %v", err)
		return nil
	}
	text, ok := decodeText(data, r)
	if !ok {
		return nil
	}
	roots, err := parseYAML(text)
	if err != nil {
		explainSyntax(text, err, r)
		return nil
	}
	docs, _ := expandDocuments(roots, r) // it reports what is wrong
	return docs
}

func readStart(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

// valueOf keeps as text a number that would be printed in another spelling, such as the
// password 0123 or the version 1.30. As in Helm, a bare yes or no is a boolean.
func valueOf(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		mapping := values{}
		for key, value := range pairs(n) {
			mapping[key.Value] = valueOf(value)
		}
		return mapping
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, element := range n.Content {
			list[i] = valueOf(element)
		}
		return list
	}
	if truth, err := parseBool(n.Value); err == nil && n.Style == 0 {
		return truth
	}
	var value any
	if n.Decode(&value) != nil || value != nil && fmt.Sprint(value) != n.Value {
		return n.Value
	}
	return value
}

// mergeValues merges mappings key by key, and replaces all else.
func mergeValues(into, layer values) {
	for key, value := range layer {
		lower, lowerIsMap := into[key].(values)
		upper, upperIsMap := value.(values)
		if lowerIsMap && upperIsMap {
			mergeValues(lower, upper)
		} else {
			into[key] = value
		}
	}
}
