package base

import (
	"debug/elf"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/image"
)

func TestReadRefuses(t *testing.T) {
	good := build(t, newParts(t, elf.EM_X86_64))
	for _, test := range []struct {
		labels  map[string]string
		without []string
		want    string
	}{
		{labels: map[string]string{image.LabelType: ""}, want: "is not a base image (its type is application)"},
		{labels: map[string]string{image.LabelFormat: "2"}, want: "has format 2, and this Slipway reads up to 1: upgrade Slipway"},
		{labels: map[string]string{image.LabelFormat: ""}, want: "has no valid label slipway.format"},
		{labels: map[string]string{image.LabelVersionPrefix + "kubernetes": "v1.38.0"}, want: "v1.38.0 of Kubernetes is not supported"},
		{labels: map[string]string{image.LabelSystemImages: "{"}, want: "label slipway.system-images"},
		{labels: map[string]string{image.LabelSystemImages: `[{"ref":"pause"}]`}, want: "needs a name and a tag"},
		{
			labels:  map[string]string{labelRepository: ""},
			without: []string{"bin/kubelet", "images/etcd.tar"},
			want:    "lacks the label slipway.repository, bin/kubelet, the etcd image",
		},
	} {
		p := &image.Payload{Name: good.Name, Labels: maps.Clone(good.Labels)}
		maps.Copy(p.Labels, test.labels)
		p.Files = slices.DeleteFunc(slices.Clone(good.Files), func(f image.File) bool { return slices.Contains(test.without, f.Path) })
		if _, err := Read(p); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
