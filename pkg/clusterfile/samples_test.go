package clusterfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func loadSample(t *testing.T, name string, valueFiles ...string) (*Clusterfile, error) {
	t.Helper()
	const dir = "../../testdata/clusterfiles/"
	options := LoadOptions{Filename: name}
	for _, file := range valueFiles {
		options.ValueFiles = append(options.ValueFiles, dir+file)
	}
	return Load(strings.NewReader(readFile(t, dir+name)), options)
}

func TestSamplesLoadMergeAndConvert(t *testing.T) {
	for name, want := range map[string]string{
		"shop":        "e2e-release: 2 hosts, [kubernetes:v1.33.4 e2e/shop:1]",
		"sealos-site": "north: 4 hosts, [kubernetes:v1.34.3 labring/calico:v3.28.1]",
	} {
		t.Run(name, func(t *testing.T) {
			c, err := loadSample(t, name+".yaml", name+".values.yaml")
			if err != nil {
				t.Fatal(err)
			}
			same(t, want, fmt.Sprintf("%s: %d hosts, %v", c.Metadata.Name, len(c.Hosts()), c.Spec.Image))
			checkMerges(t, c)
			convert(t, c)
		})
	}
}

func TestSamplesThatAreRefused(t *testing.T) {
	for name, want := range map[string]string{"sealer-cloud.yaml": "cloud provider", "sealer-env-map.yaml": "NAME=value"} {
		_, err := loadSample(t, name)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", name, err, want)
		}
	}
}
