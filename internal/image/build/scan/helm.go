package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/slipway/slipway/internal/apps/shell"
)

var helmSwitch = regexp.MustCompile(`^(-[ig]|--(install|atomic|wait.*|debug|devel|dry-run|force.*|create-namespace|cleanup-on-fail|dependency-update|generate-name|` +
	`(no|skip|disable|enable|hide|include|insecure|render|reset|reuse|rollback|take)-.*|replace|verify|validate|plain-http|pass-credentials|is-upgrade|server-side))$`)

// helm renders a chart with the values that a command gives it.
func (s *search) helm(ctx context.Context, call shell.Call, args arguments) {
	if !args.verbIs("install", "upgrade", "template") {
		return
	}
	for i, operand := range slices.Backward(args.operands[1:]) {
		place, ok := chartAt(call, operand)
		if !ok {
			continue
		}
		if i+2 < len(args.operands) {
			s.unseen(call, "what follows the chart "+place)
		}
		loaded, err := s.loadChart(place)
		if err == nil {
			err = s.chart(ctx, place, loaded, s.valuesOf(call, args))
		}
		if err != nil {
			s.warn(call.Place, "%s cannot be rendered with the command's values (%s); if they choose an image, %s", place, shown(err.Error()), listCure)
			return
		}
		use := s.installed[place]
		use.varies = use.varies || call.Varies
		for _, file := range args.lists("-f", "--values") {
			use.valuesFiles = append(use.valuesFiles, call.Path(file))
		}
		s.installed[place] = use
		return
	}
	s.unseen(call, "the chart of helm "+strings.Join(args.operands, " "))
}

// chartUse is how the commands install a chart.
type chartUse struct {
	valuesFiles []string
	varies      bool
}

// chartAt returns the folder or archive that an argument names.
func chartAt(call shell.Call, argument string) (string, bool) {
	if strings.HasPrefix(argument, unknown) && !strings.Contains(argument, "/") {
		return "", false
	}
	if files := call.Files(argument + "/" + chartutil.ChartfileName); len(files) == 1 && files[0].Text == nil {
		return path.Dir(files[0].Path), true
	}
	if files := call.Files(argument); len(files) == 1 && files[0].Text == nil && archiveStem(files[0].Path) != files[0].Path {
		return files[0].Path, true
	}
	return "", false
}

func archiveStem(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".tgz"), ".tar.gz")
}

func (s *search) loadChart(place string) (*chart.Chart, error) {
	if file, isArchive := s.files[place]; isArchive {
		return loadArchive(file)
	}
	return s.loadFolder(place)
}

// valuesOf merges the flags in Helm's order, which is not that of the command.
func (s *search) valuesOf(call shell.Call, args arguments) map[string]any {
	given := map[string]any{}
	for _, file := range args.lists("-f", "--values") {
		_, content, ok := call.Read(file)
		if file == "-" {
			content, ok = call.Input, true
		}
		values, err := loader.LoadValues(strings.NewReader(content))
		if !ok || err != nil {
			s.unseen(call, "--values "+file)
		}
		given = loader.MergeMaps(given, values)
	}
	for _, flag := range []string{"--set-json", "--set", "--set-string", "--set-file", "--set-literal"} {
		for _, setting := range args.values(flag) {
			var err error
			if given, err = withSetting(call, given, flag, setting); err != nil {
				// The value may be a password.
				name, _, _ := strings.Cut(setting, "=")
				s.unseen(call, fmt.Sprintf("%s %.40s", flag, name))
			}
		}
	}
	return given
}

func withSetting(call shell.Call, given map[string]any, flag, setting string) (map[string]any, error) {
	switch flag {
	case "--set-json":
		var object map[string]any
		if json.Unmarshal([]byte(setting), &object) == nil {
			return loader.MergeMaps(given, object), nil
		}
		return given, strvals.ParseJSON(setting, given)
	case "--set-string":
		return given, strvals.ParseIntoString(setting, given)
	case "--set-literal":
		return given, strvals.ParseLiteralInto(setting, given)
	case "--set-file":
		return given, strvals.ParseIntoFile(setting, given, func(name []rune) (any, error) {
			if _, content, ok := call.Read(string(name)); ok {
				return content, nil
			}
			return nil, errors.New("it is not in the image")
		})
	}
	return given, strvals.ParseInto(setting, given)
}
