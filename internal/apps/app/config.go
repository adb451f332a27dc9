package app

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// ErrNoData is wrapped by the error for a Config of which only the digest is known.
var ErrNoData = errors.New("only its digest is known: put its data into the Clusterfile")

// overlay applies the image's own Configs, and then the user's.
func (t tree) overlay(imageName string, configs []clusterfile.Config) error {
	own, err := t.ownConfigs(imageName)
	if err != nil {
		return err
	}
	for _, config := range slices.Concat(own, configs) {
		if err := t.apply(config.Spec); err != nil {
			return fmt.Errorf("Config %s: %w", config.Metadata.Name, err) //nolint:staticcheck // the name of a kind
		}
	}
	return nil
}

func (t tree) apply(spec clusterfile.ConfigSpec) error {
	if spec.DataDigest != "" {
		return ErrNoData
	}
	for other := range t {
		if strings.HasPrefix(other, spec.Path+"/") || strings.HasPrefix(spec.Path, other+"/") {
			return fmt.Errorf("%s cannot be a file, since the image has %s", spec.Path, other)
		}
	}
	file, exists := t[spec.Path]
	content := []byte(spec.Data)
	if exists && spec.Strategy != clusterfile.StrategyOverride {
		old, err := file.ReadAll(maxText)
		if err != nil {
			return err
		}
		// In the middle of a file, a byte-order mark would become part of the text.
		if old, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), old); err != nil {
			return err
		}
		switch spec.Strategy {
		case clusterfile.StrategyInsert:
			content = slices.Concat(content, []byte("\n"), old)
		case clusterfile.StrategyAppend:
			content = slices.Concat(old, []byte("\n"), content)
		case clusterfile.StrategyMerge:
			if content, err = merge(old, content); err != nil {
				return fmt.Errorf("merge into %s: %w", spec.Path, err)
			}
		}
	}
	t[spec.Path] = image.NewFile(spec.Path, cmp.Or(file.Mode, 0o644), content)
	return nil
}

// ownConfigs reads the config.yml that an image from sealos may have. A file of that name with
// anything else in it is an ordinary one.
func (t tree) ownConfigs(imageName string) ([]clusterfile.Config, error) {
	file, found := t["config.yml"]
	if !found || file.Size > maxText {
		return nil, nil
	}
	content, err := file.ReadAll(maxText)
	if err != nil {
		return nil, err
	}
	var configs []clusterfile.Config
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var doc struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     struct{ Path, Match, Strategy, Data string }
		}
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) || (err != nil && len(configs) == 0) {
			return configs, nil
		} else if err != nil {
			return nil, fmt.Errorf("config.yml: %w", err)
		}
		if match, _ := image.NormalizeName(doc.Spec.Match); doc.Kind != "Config" || doc.Spec.Path == "" || (doc.Spec.Match != "" && match != imageName) {
			continue
		}
		spec := clusterfile.ConfigSpec{Path: path.Clean("/" + doc.Spec.Path)[1:], Strategy: clusterfile.Strategy(doc.Spec.Strategy), Data: doc.Spec.Data}
		if spec.Path == "" {
			return nil, fmt.Errorf("config.yml: the path %q names no file", doc.Spec.Path)
		}
		if !slices.Contains([]clusterfile.Strategy{clusterfile.StrategyMerge, clusterfile.StrategyInsert, clusterfile.StrategyAppend}, spec.Strategy) {
			spec.Strategy = clusterfile.StrategyOverride
		}
		configs = append(configs, clusterfile.Config{Metadata: clusterfile.DocumentMetadata{Name: doc.Metadata.Name + " of config.yml"}, Spec: spec})
	}
}
