package addon

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// madeTag leaves out the tags that the store gives to images which have lost theirs.
var madeTag = regexp.MustCompile(`^v\d+\.\d+\.\d+-\d+$`)

// Tag is that of an add-on's image around a version of its program.
func Tag(programVersion string) string { return fmt.Sprint(programVersion, "-", revision) }

// Pinned names the image that this Slipway makes from upstream.
func (a Addon) Pinned() string { return a.Name + ":" + Tag(a.Programs[0].Version) }

// Older reports whether an image is an earlier version of the same add-on than another.
func Older(image, than string) bool {
	name, tag, _ := strings.Cut(image, ":")
	other, same := strings.CutPrefix(than, name+":")
	if !same || !madeTag.MatchString(tag) || !madeTag.MatchString(other) {
		return false
	}
	own, err := version.ParseSemantic(tag)
	theirs, otherErr := version.ParseSemantic(other)
	return err == nil && otherErr == nil && own.LessThan(theirs)
}

// Choice is the image of an add-on that is on.
type Choice struct {
	Addon
	Image string
	// Named says that the Clusterfile gives the version, and Stored that the store has the image.
	Named, Stored bool
}

// Choose picks the add-ons' images among those of a store. It also returns a Clusterfile that names their
// versions, so that a command which starts from the cluster's record keeps them.
func Choose(file *clusterfile.Clusterfile, stored []image.Summary) (_ *clusterfile.Clusterfile, choices []Choice) {
	versions := file.Spec.Addons.Versions()
	for _, a := range All() {
		tag, on := versions[a.Name]
		if !on {
			continue
		}
		choice := Choice{Addon: a, Image: a.Name + ":" + tag, Named: tag != ""}
		if !choice.Named {
			choice.Image = cmp.Or(a.newest(stored), a.Pinned())
			file = a.At(file, strings.TrimPrefix(choice.Image, a.Name+":"))
		}
		choice.Stored = slices.ContainsFunc(stored, func(each image.Summary) bool { return each.Name == choice.Image })
		choices = append(choices, choice)
	}
	return file, choices
}

func (a Addon) newest(stored []image.Summary) (name string) {
	for _, each := range stored {
		if tag, own := strings.CutPrefix(each.Name, a.Name+":"); own && madeTag.MatchString(tag) && (name == "" || Older(name, each.Name)) {
			name = each.Name
		}
	}
	return name
}

// CheckMakeable says why an image that is not stored cannot be made from upstream.
func (c Choice) CheckMakeable(offline bool) error {
	switch {
	case c.Image != c.Pinned():
		return fmt.Errorf("image %s is not in the store, and this Slipway makes only %s: bring it with `slipway image load`, or change addons.%s.version", c.Image, c.Pinned(), c.Field)
	case offline:
		return fmt.Errorf("addons.%s needs the image %s, which is not in the store, and --offline forbids fetching it: "+
			"bring it with `slipway image load`, or make it with `slipway image addon %[1]s`", c.Field, c.Image)
	}
	return nil
}
