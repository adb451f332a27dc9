package kubeadm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxStreamBytes = 1 << 20

// Overrides is one layer of documents, at most one of each kind, checked and converted to the
// current versions. The zero value is an empty layer, and a copy is independent of its original.
type Overrides struct {
	docs  object
	lines map[string]int // by path; a bare kind is present once its document has been seen
}

// Parse reads a YAML stream of the five kinds. Faults in the documents come back as Problems.
func Parse(data []byte) (Overrides, error) {
	if len(data) > maxStreamBytes {
		return Overrides{}, fmt.Errorf("the kubeadm documents are larger than %d MiB", maxStreamBytes>>20)
	}
	var o Overrides
	var problems Problems
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Overrides{}, fmt.Errorf("read the kubeadm documents: %w", err)
		}
		if len(doc.Content) == 1 && !isNull(doc.Content[0]) {
			problems = append(problems, o.Add(doc.Content[0])...)
		}
	}
	if len(problems) > 0 {
		return Overrides{}, problems
	}
	return o, nil
}

// Add checks a document and returns all its problems, in line order. If there are none, the
// document joins the layer. Values that depend on Settings are left to Check and Merge.
// Add does not change doc.
func (o *Overrides) Add(doc *yaml.Node) []Problem {
	doc, problems := expand(doc)
	if doc == nil {
		return problems
	}
	r := &reader{lines: map[string]int{}, problems: problems}
	kind, old, ok := r.header(doc)
	if !ok {
		return sorted(r.problems)
	}
	first, repeated := o.lines[kind]
	if repeated {
		r.report(doc.Line, kind, fmt.Sprintf("there is already such a document, on line %d; join the two", first))
	}

	var moved object
	if old {
		moved = r.convert(kind, doc)
	}
	added := object{kind: r.mapping(doc, goType(kind), kind)}
	r.checkTimeouts(added, moved)
	added = overlay(moved, added)
	r.problems = append(r.problems, violations(added, r.lines, fixedRules())...)
	if repeated {
		return sorted(r.problems)
	}
	r.checkTimeouts(o.docs, added)

	maps.Copy(r.lines, o.lines)
	r.lines[kind] = doc.Line
	o.lines = r.lines
	if len(r.problems) > 0 {
		return sorted(r.problems)
	}
	o.docs = overlay(o.docs, added)
	return nil
}

// header takes kind and apiVersion out of doc, and says whether the version needs converting.
func (r *reader) header(doc *yaml.Node) (kind string, old, ok bool) {
	if doc.Kind != yaml.MappingNode {
		r.report(doc.Line, "", "a document must be a mapping with apiVersion and kind")
		return "", false, false
	}
	field := func(key string) (string, int) {
		if n := take(doc, key); n != nil {
			return n.Value, n.Line
		}
		return "", doc.Line
	}
	kind, line := field("kind")
	if !slices.Contains(Kinds(), kind) {
		r.report(line, "kind", "must be one of "+strings.Join(Kinds(), ", ")+didYouMean(kind, Kinds()))
		return "", false, false
	}
	version, line := field("apiVersion")
	age := slices.Index(apiVersions(kind), version)
	if age < 0 {
		r.report(line, kind+".apiVersion", "must be "+strings.Join(apiVersions(kind), " or "))
		return "", false, false
	}
	return kind, age > 0, true
}

// Check returns the values that contradict s, with their lines. It skips what depends on an
// empty field of s, so it can run before the base image is known. Merge repeats it in full.
func (o Overrides) Check(s Settings) []Problem {
	known := slices.DeleteFunc(s.rules(), func(r rule) bool { return slices.Contains(r.accepts, "") })
	return sorted(violations(o.docs, o.lines, known))
}

// Subnets returns the pod and service subnets that the layer sets, each "" if it sets none.
func (o Overrides) Subnets() (pod, service string) {
	return o.docs.text(kindCluster + ".networking.podSubnet"), o.docs.text(kindCluster + ".networking.serviceSubnet")
}

// Marshal returns the layer as a YAML stream that Parse reads back. Equal layers give equal bytes,
// and an empty layer gives none.
func (o Overrides) Marshal() ([]byte, error) { return o.docs.stream(Kinds()...) }

// Equal reports whether two layers set the same values, however they were written.
func (o Overrides) Equal(other Overrides) bool { return reflect.DeepEqual(o.docs, other.docs) }
