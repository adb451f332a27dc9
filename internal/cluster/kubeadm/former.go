package kubeadm

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Former returns c with the documents of a file that InitFile or JoinFile once rendered in the place
// of its own, less what concerned that one node. It is nil if the file cannot be read. Check the
// result by its NodeDigest.
func (c *Config) Former(file []byte) *Config {
	docs := overlay(c.docs)
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil || len(doc.Content) != 1 {
			return nil
		}
		var raw map[string]any
		if doc.Decode(&raw) != nil {
			return nil
		}
		kind, _ := raw["kind"].(string)
		delete(raw, "kind")
		delete(raw, "apiVersion")
		docs[kind] = rawValue(raw)
	}
	for _, kind := range []string{kindInit, kindJoin} {
		path := kind + ".nodeRegistration.kubeletExtraArgs"
		args := slices.DeleteFunc(docs.list(path), func(item any) bool {
			flag, _ := item.(object)
			return flag.text("name") == "node-ip"
		})
		if docs.remove(path); len(args) > 0 {
			docs.set(path, args)
		}
	}
	former, _ := newConfig(docs, c.given, nil, c.minor)
	return former
}

// rawValue gives a decoded value the types that an object has.
func rawValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		raw := object{}
		for key, member := range v {
			raw[key] = rawValue(member)
		}
		return raw
	case []any:
		for i, item := range v {
			v[i] = rawValue(item)
		}
	case int:
		return int64(v)
	}
	return value
}
