package install

import (
	"path"

	"github.com/slipway/slipway/pkg/infradriver"
)

// RestartMark is the file that asks for a unit's restart. Apply heeds one that another command left.
func RestartMark(unit string) infradriver.File {
	return infradriver.NewFile(path.Join(restartDir, unit), 0o644, nil)
}
