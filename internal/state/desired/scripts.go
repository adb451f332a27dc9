package desired

import (
	"bytes"
	"fmt"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// convertScripts gives Unix line endings to the copies that the Clusterfile's hooks and command run.
func convertScripts(copies []Copy, file *clusterfile.Clusterfile) error {
	calls := app.CallsIn(file.Spec.Command...)
	for _, plugin := range file.Plugins {
		calls = append(calls, app.CallsIn(plugin.Spec.Data)...)
	}
	for i, each := range copies {
		if each.Size > app.MaxScript || !calls.Include(each.Path) {
			continue
		}
		content, err := readAll(each.Open)
		if err != nil {
			return fmt.Errorf("spec.files: %w", err)
		}
		if text := app.UnixText(content); !bytes.Equal(text, content) {
			copies[i].File = infradriver.NewFile(each.Path, each.Mode, text)
		}
	}
	return nil
}
