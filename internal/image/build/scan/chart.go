package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"helm.sh/helm/v4/pkg/chart/common"
	values "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/ignore"
)

const (
	valuesSuffix = ".values.yaml"
	// maxChartSize is Helm's own limit.
	maxChartSize = 100 << 20
)

func (s *search) charts(ctx context.Context) {
	paths := s.files.under(ChartsDir)
	var dirs []string
	for _, name := range paths {
		if path.Base(name) == chartutil.ChartfileName {
			dirs = append(dirs, path.Dir(name))
		}
	}
	// What lies within a chart, subcharts included, is that chart's to render.
	outside := slices.DeleteFunc(append(slices.Clone(dirs), paths...), func(name string) bool {
		return strings.Contains(name, "/._") || slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
	})

	unused := slices.DeleteFunc(slices.Clone(outside), func(name string) bool { return !strings.HasSuffix(name, valuesSuffix) })
	for _, name := range outside {
		switch {
		case slices.Contains(dirs, name) || archiveStem(name) != name:
			loaded, err := s.loadChart(name)
			if err == nil {
				valuesFile := s.valuesFile(archiveStem(name), loaded)
				unused = slices.DeleteFunc(unused, func(name string) bool { return name == valuesFile })
				err = s.chartAsItLies(ctx, name, loaded, valuesFile)
			}
			s.note(name, err)
		case strings.HasSuffix(name, valuesSuffix+templateSuffix):
			s.warn(name, "templates under %s/ are never rendered; write plain values, and change them with a Config or with --set", ChartsDir)
		}
	}
	for _, use := range s.installed {
		unused = slices.DeleteFunc(unused, func(name string) bool { return slices.Contains(use.valuesFiles, name) })
	}
	for _, name := range unused {
		s.warn(name, "no chart beside it has that name, so the search for images does not use it")
	}
}

// valuesFile goes by the name of the folder or archive, or else by the chart's own. It need not exist.
func (s *search) valuesFile(stem string, loaded *chart.Chart) string {
	for _, name := range []string{stem, path.Join(path.Dir(stem), loaded.Name()), stem + ".tgz"} {
		if _, ok := s.files[name+valuesSuffix]; ok {
			return name + valuesSuffix
		}
	}
	return stem + valuesSuffix
}

func loadArchive(file File) (*chart.Chart, error) {
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return loader.LoadArchive(r)
}

// loadFolder stands in for Helm's, which would follow links out of the context.
func (s *search) loadFolder(dir string) (*chart.Chart, error) {
	rules, err := s.helmIgnore(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	var files []*archive.BufferedFile
	var size int64
	for _, name := range s.files.under(dir) {
		within := strings.TrimPrefix(name, dir+"/")
		if isIgnored(rules, within) {
			continue
		}
		if size += s.files[name].Size; size > maxChartSize {
			return nil, fmt.Errorf("it is larger than Helm's limit of %d MiB", maxChartSize>>20)
		}
		data, err := s.files[name].bytes()
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", within, err)
		}
		files = append(files, &archive.BufferedFile{Name: within, Data: data})
	}
	return loader.LoadFiles(files)
}

func (s *search) helmIgnore(dir string) (rules *ignore.Rules, err error) {
	var content string
	if file, ok := s.files[path.Join(dir, ignore.HelmIgnore)]; ok {
		if content, err = file.Text(); err != nil {
			return nil, err
		}
	}
	if rules, err = ignore.Parse(strings.NewReader(content)); err == nil {
		rules.AddDefaults()
	}
	return rules, err
}

// kindOfFile is all that Helm's rules ask of a file.
type kindOfFile struct {
	fs.FileInfo
	dir bool
}

func (k kindOfFile) IsDir() bool { return k.dir }

func isIgnored(rules *ignore.Rules, file string) bool {
	for name := file; name != "."; name = path.Dir(name) {
		if rules.Ignore(name, kindOfFile{dir: name != file}) {
			return true
		}
	}
	return false
}

// chartAsItLies renders a chart with its values file, unless the commands leave no doubt of its values.
func (s *search) chartAsItLies(ctx context.Context, place string, loaded *chart.Chart, valuesFile string) error {
	file, hasValues := s.files[valuesFile]
	use, installed := s.installed[place]
	if installed && !use.varies && (!hasValues || slices.Contains(use.valuesFiles, valuesFile)) {
		return nil
	}
	given := map[string]any{}
	if hasValues {
		content, err := file.Text()
		if err == nil {
			given, err = loader.LoadValues(strings.NewReader(content))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", valuesFile, err)
		}
	}
	switch err := s.chart(ctx, place, loaded, given); {
	case err == nil || installed:
		return nil
	case errors.Is(err, errDependency):
		return err
	default:
		return fmt.Errorf("%w; values that the chart needs go in %s", err, valuesFile)
	}
}

var errDependency = errors.New("a dependency is missing")

func (s *search) chart(ctx context.Context, place string, loaded *chart.Chart, given map[string]any) error {
	for _, needed := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(c *chart.Chart) bool { return c.Name() == needed.Name }) {
			return fmt.Errorf("%w, %s: run `helm dependency build %s`", errDependency, needed.Name, place)
		}
	}
	rendered, err := renderChart(ctx, loaded, given, s.kubeVersion)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			_, within, _ := strings.Cut(name, "/")
			s.note(place+"/"+within, s.objects(place+"/"+within, rendered[name]))
		}
	}
	return nil
}

func renderChart(ctx context.Context, loaded *chart.Chart, given map[string]any, kubeVersion string) (map[string]string, error) {
	cluster, err := capabilities(kubeVersion)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(loaded, given); err != nil {
		return nil, err
	}
	// A schema may refer to addresses on the network, and ask for values that only apply has.
	const skipSchema = true
	release := common.ReleaseOptions{Name: loaded.Name(), Namespace: "default", Revision: 1, IsInstall: true}
	all, err := values.ToRenderValuesWithSchemaValidation(loaded, given, release, cluster, skipSchema)
	if err != nil {
		return nil, err
	}
	// Passwords and the like come with the command that installs the chart.
	lenient := template.FuncMap{
		"fail": func(string) string { return "" },
		"required": func(_ string, value any) any {
			if value == nil || value == "" {
				return unknown
			}
			return value
		},
	}
	return engine.Engine{CustomTemplateFuncs: lenient}.RenderWithContext(ctx, loaded, all)
}
