package desired

import (
	"io"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestOnlyTheCopiesThatAHookRunsLoseTheirWindowsLineEndings(t *testing.T) {
	const windows, unix = "#!/bin/sh\r\ntrue\r\n", "#!/bin/sh\ntrue\n"
	file := &clusterfile.Clusterfile{Plugins: []clusterfile.Plugin{{Spec: clusterfile.PluginSpec{Data: "/opt/a /opt/data.sh\ncd /opt && bash b"}}}}
	for path, want := range map[string]string{"/opt/a": unix, "/opt/b": unix, "/opt/data.sh": windows} {
		copies := []Copy{{File: infradriver.NewFile(path, 0o755, []byte(windows))}}
		if err := convertScripts(copies, file); err != nil {
			t.Fatal(err)
		}
		reader, _ := copies[0].Open()
		if got, _ := io.ReadAll(reader); string(got) != want || copies[0].Size != int64(len(want)) {
			t.Errorf("%s: got %q", path, got)
		}
	}
}
