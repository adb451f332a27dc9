package sbom

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/image"
)

const maxChartfileSize = 1 << 20

// charts finds folders and archives at any path, and their subcharts.
func charts(payload *image.Payload) (found []cdx.Component, _ error) {
	for _, file := range payload.Files {
		switch {
		case path.Base(file.Path) == chartutil.ChartfileName:
			content, err := file.ReadAll(maxChartfileSize)
			if err != nil {
				return nil, err
			}
			var about chart.Metadata
			if err := yaml.Unmarshal(content, &about); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Path, err)
			}
			dir := path.Dir(file.Path)
			found = append(found, located("chart", about.Name, about.Version, dir, folderDigest(payload.Under(dir), dir)))
		case strings.HasSuffix(file.Path, ".tgz") || strings.HasSuffix(file.Path, ".tar.gz"):
			content, err := file.Open()
			if err != nil {
				return nil, err
			}
			// Any other archive is no chart.
			if loaded, err := loader.LoadArchive(content); err == nil {
				found = append(found, packed(loaded, file.Path, file.SHA256)...)
			}
			content.Close()
		}
	}
	return found, nil
}

// packed gives subcharts the digest of the archive that they are in.
func packed(loaded *chart.Chart, at, sha256 string) []cdx.Component {
	found := []cdx.Component{located("chart", loaded.Name(), loaded.Metadata.Version, at, sha256)}
	byName := func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	}
	for _, sub := range slices.SortedFunc(slices.Values(loaded.Dependencies()), byName) {
		found = append(found, packed(sub, at+"/charts/"+sub.Name()+"-"+sub.Metadata.Version, sha256)...)
	}
	return found
}

// folderDigest is the SHA-256 of what sha256sum prints for the files, which are in order of path.
func folderDigest(files []image.File, dir string) string {
	digester := image.NewDigester()
	for _, file := range files {
		fmt.Fprintf(digester, "%s  %s\n", file.SHA256, strings.TrimPrefix(file.Path, dir+"/"))
	}
	return digester.Digest().Hex
}
