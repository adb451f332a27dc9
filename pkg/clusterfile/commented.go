package clusterfile

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Commented returns a slipway/v1 file for people to keep and edit, which loads again as the same
// cluster. It leaves out what is the default, starts with the notices of a converted file, and
// holds any passwords.
func (c *Clusterfile) Commented() ([]byte, error) {
	docs, err := encoder{}.documents(c.withoutDefaults())
	if err != nil {
		return nil, err
	}
	for _, doc := range docs {
		polish(doc, "")
	}
	body, err := writeReadable(docs)
	if err != nil {
		return nil, err
	}

	var out bytes.Buffer
	out.WriteString("# Check this file with `slipway validate -f FILE`, and install it with `slipway apply -f FILE`.\n")
	out.WriteString("# `slipway schema` describes every field.\n")
	if len(c.notices) > 0 && c.notices[0].File == "" {
		out.WriteString("#\n# What differs from the flags that this was made from:\n")
	} else if len(c.notices) > 0 {
		out.WriteString("#\n# What differs from the file that this was converted from:\n")
	}
	for _, notice := range c.notices {
		writeComment(&out, notice.String())
	}
	out.Write(body)
	return out.Bytes(), nil
}

// HasPasswords reports whether the file itself holds a password or passphrase.
func (c *Clusterfile) HasPasswords() bool { return holdsSecret(reflect.ValueOf(c.Spec)) }

func holdsSecret(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			if holdsSecret(v.Index(i)) {
				return true
			}
		}
	case reflect.Struct:
		return slices.ContainsFunc(fieldsOf(v.Type()), func(f field) bool {
			value := v.FieldByIndex(f.Index)
			return f.secret && !value.IsZero() || holdsSecret(value)
		})
	}
	return false
}

// withoutDefaults returns a copy in which each field is empty that loading would fill in as it is.
func (c *Clusterfile) withoutDefaults() *Clusterfile {
	bare := *c
	bare.Configs = slices.Clone(c.Configs)
	for i := range bare.Configs {
		if spec := &bare.Configs[i].Spec; spec.Strategy == StrategyOverride {
			spec.Strategy = ""
		}
	}
	for _, index := range leafFields(reflect.TypeFor[Spec](), nil) {
		trial := Clusterfile{Spec: c.Spec}
		tried := reflect.ValueOf(&trial.Spec).Elem().FieldByIndex(index)
		tried.SetZero()
		trial.applyDefaults(newReport(""))
		if kept := reflect.ValueOf(&bare.Spec).Elem().FieldByIndex(index); reflect.DeepEqual(tried.Interface(), kept.Interface()) {
			kept.SetZero()
		}
	}
	return &bare
}

// leafFields returns the indexes of the fields, at any depth, that hold no fields themselves.
func leafFields(t reflect.Type, parent []int) [][]int {
	var leaves [][]int
	for _, f := range fieldsOf(t) {
		index := slices.Concat(parent, f.Index)
		if f.Type.Kind() == reflect.Struct && len(fieldsOf(f.Type)) > 0 {
			leaves = append(leaves, leafFields(f.Type, index)...)
		} else {
			leaves = append(leaves, index)
		}
	}
	return leaves
}

// polish adds the comments to a document, and puts short lists on one line.
func polish(n *yaml.Node, path string) {
	if n.Kind == yaml.SequenceNode {
		for _, element := range n.Content {
			polish(element, path+"[]")
		}
		return
	}
	var kept []*yaml.Node
	for key, value := range pairs(n) {
		at := child(path, key.Value)
		polish(value, at)
		// The encoder writes every whole number, but this one is 0 only when it is left out.
		if at == "spec.engine.maxParallelDownloads" && value.Value == "0" || at == "spec.engine" && len(value.Content) == 0 {
			continue
		}
		if slices.Contains([]string{"spec.hosts[].roles", "spec.action", "spec.scope"}, at) {
			value.Style = yaml.FlowStyle
		}
		key.HeadComment = fieldComment(at)
		kept = append(kept, key, value)
	}
	n.Content = kept
}

func fieldComment(path string) string {
	return map[string]string{
		"spec.image":             "One base image, then the applications, which are installed in this order.",
		"spec.env":               "Variables for the images' commands and templates, and for hooks.",
		"spec.command":           "These lines replace the CMD of the first application image.",
		"spec.ssh":               "How to log in. A group of hosts may have an ssh of its own.",
		"spec.ssh.passwd":        "passwdEnv or passwdFile would keep this out of the file.",
		"spec.network.cni":       "none leaves the pod network to an application image.",
		"spec.network.podSubnet": "It must not overlap the hosts' network, and cannot change later.",
		"spec.clusterRegistry":   "Where the nodes pull the applications' container images from.",
		"spec.hosts": "A group has either ips (addresses, names or ranges, reached over SSH) or container.\n" +
			"It may also have labels, taints and env. One master works; three survive the loss of one.",
		"spec.path":   "The file to change, from the image's root.",
		"spec.action": "When the hook runs.",
	}[path]
}

// writeComment writes one item of a list, in lines that stay comments and hold no template.
func writeComment(out *bytes.Buffer, text string) {
	const width = 100
	line := "#   -"
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }) {
		for strings.Contains(word, "{{") {
			word = strings.ReplaceAll(word, "{{", "{ {")
		}
		if len(line)+1+len(word) > width && len(line) > len("#   -") {
			out.WriteString(line + "\n")
			line = "#    "
		}
		line += " " + word
	}
	out.WriteString(line + "\n")
}
