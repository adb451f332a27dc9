package base

import (
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Default returns the base for a new cluster that names none: the newest in the store at dir, or else
// [clusterfile.DefaultImage].
func Default(dir string) (string, error) {
	store, err := image.Open(dir)
	if err != nil {
		return "", err
	}
	stored, err := store.List()
	return newest(stored), err
}

// newest takes only supported releases under their usual names. A base of any other name may carry
// an application, or settings for one cluster.
func newest(stored []image.Summary) string {
	name, best := clusterfile.DefaultImage, version.MajorMinor(0, 0)
	for _, each := range stored {
		text, _ := UpstreamVersion(each.Name)
		found, err := version.ParseSemantic(text)
		if err == nil && each.Type == image.TypeBase && found.PreRelease() == "" && checkKubernetes(text) == nil && found.GreaterThan(best) {
			name, best = each.Name, found
		}
	}
	return name
}
