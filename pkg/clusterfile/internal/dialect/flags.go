package dialect

import (
	"regexp"
	"slices"
)

// theirRepository matches where sealos and sealer publish, on any registry.
var theirRepository = regexp.MustCompile(`(^|/)(labring|sealerio|sealer-io)/[^/]+$`)

// Images is a translated list of images.
type Images struct {
	Names []string
	// BringPodNetwork says that one of them takes the place of Slipway's own.
	BringPodNetwork   bool
	Notices, Refusals []Note
}

// TranslateImages reads images from the command line. With no file to tell the dialect, a
// Kubernetes image in any repository but theirs is taken for a base of the user's own.
func TranslateImages(names []string) Images {
	t := &translator{noticed: map[string]bool{}}
	var images Images
	for _, given := range names {
		name, tag := splitImage(given)
		ours, owner := given, theirRepository.FindStringSubmatch(given)
		if t.from = Sealos; owner != nil && owner[2] != "labring" {
			t.from = Sealer
		}
		if owner != nil || !kubernetesName.MatchString(name) || otherDistro.MatchString(tag) {
			ours = t.readImage(text(given, 0), "--image")
		}
		if ours != t.base || !slices.Contains(images.Names, ours) {
			images.Names = append(images.Names, ours)
		}
		if podNetwork.MatchString(name) && !images.BringPodNetwork {
			images.BringPodNetwork = true
			t.notice(0, "--image", bringsPodNetwork, given)
		}
	}
	images.Notices, images.Refusals = t.Notices, t.Refusals
	return images
}
