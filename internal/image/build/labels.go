package build

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/slipway/slipway/internal/image"
)

// format is the version of the layout of applications and patches.
const format = "1"

// mergeLabels lays a Kubefile's labels over those of its FROM, and settles the type and the format.
func mergeLabels(inherited, own map[string]string) (map[string]string, error) {
	labels := map[string]string{}
	maps.Copy(labels, inherited)
	maps.Copy(labels, own)

	kind, err := declaredType(own)
	if err != nil {
		return nil, err
	}
	if kind == "" {
		kind = image.TypeOf(inherited)
	}
	inheritedFormat, ours := inherited[image.LabelFormat]
	onBase := ours && image.TypeOf(inherited) == image.TypeBase
	if !onBase {
		if ours && inheritedFormat != format {
			return nil, fmt.Errorf("the image in FROM has format %s, and this Slipway builds format %s: upgrade Slipway", inheritedFormat, format)
		}
		inheritedFormat = format
	}
	switch stated, isStated := own[image.LabelFormat]; {
	case !slices.Contains([]image.Type{image.TypeApplication, image.TypePatch, image.TypeBase}, kind):
		return nil, fmt.Errorf("the type %q is unknown: write LABEL %s=application or patch", kind, image.LabelType)
	case kind == image.TypeBase && !onBase:
		return nil, errors.New("a rootfs image must be built FROM a base that `slipway image base` made; to add files to every node, write LABEL slipway.type=patch")
	case kind != image.TypeBase && onBase:
		return nil, fmt.Errorf("an image built FROM a base is a base: for the type %s, start FROM scratch", kind)
	case isStated && stated != inheritedFormat:
		return nil, fmt.Errorf("the label %s is Slipway's to set: remove it", image.LabelFormat)
	}
	labels[image.LabelType], labels[image.LabelFormat] = string(kind), inheritedFormat
	return labels, nil
}

// declaredType is empty if no label names a type.
func declaredType(labels map[string]string) (image.Type, error) {
	var declared image.Type
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		// TypeOf knows which labels name a type.
		if image.TypeOf(map[string]string{name: string(image.TypePatch)}) != image.TypePatch {
			continue
		}
		kind := image.Type(labels[name])
		if declared != "" && kind != declared {
			return "", fmt.Errorf("the labels name two types, %q and %q: keep one", declared, kind)
		}
		declared = kind
	}
	return declared, nil
}
