package processor

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/state/records"
)

func TestTheRouteOfAnUpgrade(t *testing.T) {
	for name, test := range map[string]struct {
		given, want string
		unfinished  bool
	}{
		"in any order":            {given: "1.35.0 1.33.10 1.34.3", want: "1.33.10 1.34.3 1.35.0"},
		"run again, further on":   {given: "1.32.3 1.33.4 1.34.3", want: "1.33.4 1.34.3"},
		"only older ones":         {given: "1.32.3 1.31.4", want: "1.32.3"},
		"a gap at the start":      {given: "1.35.0", want: "between v1.33.4 and 1.35.0, name a base of Kubernetes 1.34 too"},
		"a gap later":             {given: "1.34.3 1.36.1", want: "between v1.34.3 and 1.36.1, name a base of Kubernetes 1.35 too"},
		"an unfinished one first": {given: "1.34.3", unfinished: true, want: "own 1.34.3"},
		"a patch in its place":    {given: "1.33.5", unfinished: true, want: "1.33.5"},
	} {
		record := &records.Record{Kubernetes: "v1.33.4", Images: []records.Image{{Name: "own"}}}
		if test.unfinished {
			record.Rollout = &records.Rollout{From: "v1.32.3"}
		}
		var given []hop
		for text := range strings.FieldsSeq(test.given) {
			given = append(given, hop{text, version.MustParse(text)})
		}
		hops, err := route(record, given)
		var images []string
		for _, each := range hops {
			images = append(images, each.image)
		}
		if got := strings.Join(images, " "); got != test.want && (err == nil || !strings.HasSuffix(err.Error(), test.want)) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
