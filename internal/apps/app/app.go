// Package app turns a cluster image into the files and commands that a node gets, and runs those.
// The stored image is only ever read.
package app

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// maxText bounds a file that is changed in memory.
const maxText = 16 << 20

// Inputs is all that the Clusterfile adds to an image.
type Inputs struct {
	// Configs are those that apply to the image.
	Configs []clusterfile.Config
	Env     Env
	// Command replaces the image's CMD, if it is not empty.
	Command []string
}

// InputsFor picks the Configs for an image, whose name is spelt as in the Clusterfile.
func InputsFor(file *clusterfile.Clusterfile, name string, env Env) Inputs {
	in := Inputs{Env: env}
	for _, config := range file.Configs {
		if config.Spec.Match == "" || config.Spec.Match == name {
			in.Configs = append(in.Configs, config)
		}
	}
	return in
}

// Bundle is an image, made ready for one node.
type Bundle struct {
	Name string
	// Files leaves out the embedded container images.
	Files []image.File
	// Private lists the Files that may hold a secret.
	Private []string
	// Commands are shell lines, as the image has them.
	Commands []string
	Env      Env
}

// Prepare lays the Configs over an image's files, and then renders its templates.
func Prepare(payload *image.Payload, in Inputs) (*Bundle, error) {
	files := tree{}
	_, builtHere := payload.Labels[image.LabelFormat]
	for _, file := range payload.Files {
		if !builtHere {
			file.Mode = 0o755 // as sealos does, whose images rely on it
		}
		if !strings.HasPrefix(file.Path, "registry/") {
			files[file.Path] = file
		}
	}
	bundle := &Bundle{Name: payload.Name, Commands: Commands(payload, in.Command), Env: in.Env.over(payload.Env)}
	var err error
	if image.TypeOf(payload.Labels) != image.TypeBase || len(bundle.Commands) > 0 {
		// This comes first, so that the Clusterfile's values arrive byte for byte.
		err = files.convertScripts(bundle.Commands)
	}
	if err == nil {
		err = files.overlay(payload.Name, in.Configs)
	}
	if err == nil {
		bundle.Private, err = files.render(bundle.Env)
	}
	if err != nil {
		return nil, in.Env.maskError(fmt.Errorf("image %s: %w", payload.Name, err))
	}
	bundle.Files = files.sorted()
	return bundle, nil
}

// tree holds files by path.
type tree map[string]image.File

func (t tree) sorted() []image.File {
	return slices.SortedFunc(maps.Values(t), func(a, b image.File) int { return cmp.Compare(a.Path, b.Path) })
}

// Commands lists ENTRYPOINT and then CMD, or what replaces it.
func Commands(payload *image.Payload, replacement []string) []string {
	if len(replacement) == 0 {
		replacement = payload.Cmd
	}
	// Builders put these two before a command in shell form.
	return slices.DeleteFunc(slices.Concat(payload.Entrypoint, replacement), func(line string) bool {
		return line == "/bin/sh" || line == "-c" || strings.TrimSpace(line) == ""
	})
}

// Fingerprint changes when the image would run differently. It is keyed, so that one cluster's
// says nothing about the secrets of another.
func Fingerprint(key, imageDigest string, in Inputs) string {
	type overlay struct{ Path, Strategy, Data string }
	var overlays []overlay
	for _, config := range in.Configs {
		overlays = append(overlays, overlay{config.Spec.Path, string(config.Spec.Strategy), config.Spec.Digest()})
	}
	mac := hmac.New(sha256.New, []byte(key))
	// %q, unlike JSON, tells apart values that are not UTF-8.
	_ = json.NewEncoder(mac).Encode(struct { // plain data always encodes
		Image, Env, Secrets string
		Overlays            []overlay
		Command             []string `json:",omitempty"`
	}{imageDigest, fmt.Sprintf("%q", in.Env.Given.List()), fmt.Sprintf("%q", in.Env.Secrets.List()), overlays, in.Command})
	return fmt.Sprintf("hmac-sha256:%x", mac.Sum(nil))
}
