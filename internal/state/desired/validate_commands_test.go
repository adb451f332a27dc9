package desired

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
)

func TestCallsOfSealosAreRefused(t *testing.T) {
	files := []image.File{
		image.NewFile("install.sh", 0o755, []byte("#!/bin/bash\ncopy() { sudo /usr/bin/sealos scp -r node \"$1\" /opt; }\ncopy opt/tool")),
		image.NewFile("unused.sh", 0o755, []byte("sealos exec reboot")),
	}
	for line, want := range map[string]string{
		`sealos exec -r master "mkdir /data"`:      "`sealos exec` (in CMD)",
		"true && sealos --debug exec ls":           "pre-init-host",
		"bash install.sh":                          "`sealos scp` (in install.sh)",
		"./install.sh":                             "spec.files",
		"echo sealos exec; kubectl exec sealos ls": "<nil>",
		"true # sealos scp a b":                    "<nil>",
		"command -v sealos && sealos exec ls":      "<nil>",
	} {
		if err := checkCommands(&app.Bundle{Name: "a:1", Files: files, Commands: []string{line}}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
