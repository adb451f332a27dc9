package base

import (
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestTheDefaultIsTheNewestReleaseInTheStore(t *testing.T) {
	for names, want := range map[string]string{
		"": clusterfile.DefaultImage,
		"kubernetes:v1.34.10 kubernetes:v1.34.3 kubernetes:v1.33.12":    "kubernetes:v1.34.10",
		"kubernetes:v1.33.4 kubernetes:v1.99.0 kubernetes:v1.36.0-rc.1": "kubernetes:v1.33.4",
		"kubernetes:v1.35.0-mine example/kubernetes:v1.35.0":            clusterfile.DefaultImage,
	} {
		stored := []image.Summary{{Name: "kubernetes:v1.36.1", Type: image.TypeApplication}}
		for name := range strings.FieldsSeq(names) {
			stored = append(stored, image.Summary{Name: name, Type: image.TypeBase})
		}
		if got := newest(stored); got != want {
			t.Errorf("of %q: got %s, want %s", names, got, want)
		}
	}
}
