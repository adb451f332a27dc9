package app

import (
	"maps"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestScriptsFromWindowsAreConvertedAndDataIsNot(t *testing.T) {
	files, want := texts{}, texts{}
	for path, change := range map[string][2]string{
		"install":         {"set -e\r\n. \"$(dirname \"$0\")/etc/vars.env\"\r\n", "set -e\n. \"$(dirname \"$0\")/etc/vars.env\"\n"},
		"etc/vars.env":    {"A=1\r\nexec ./a.py\r\n", "A=1\nexec ./a.py\n"},
		"a.py":            {"#!/usr/bin/python3\r\npass\r\n", "#!/usr/bin/python3\npass\n"},
		"bin/tool":        {"\uFEFF#!/bin/sh\ntrue\n", "#!/bin/sh\ntrue\n"},
		"scripts/lib.sh":  {"f() {\r\n:\r\n}", "f() {\n:\n}"},
		"utf16.sh":        {"\xff\xfel\x00s\x00\r\x00\n\x00", "ls\n"},
		"headed.sh":       {"#!/bin/sh\nset -e\r\n", "#!/bin/sh\nset -e\n"},
		"charts/a/run.sh": {"true\r\n", "true\n"},
	} {
		files[path], want[path] = change[0], change[1]
	}
	data := texts{
		"LICENSE": "a\r\nb\r\n", "users.csv": "\uFEFFa,b\r\n", "manifests/a.yaml": "a: b\r\n", "charts/a/files/pod.sh": "true\r\n",
		"request.sh": "#!/bin/sh\ncat <<END\nGET /\r\nEND\n", "extracts.sh": "#!/bin/sh\nexit\n\x00\r\n",
	}
	maps.Copy(files, data)
	maps.Copy(want, data)
	files["scripts/b.sh.tmpl"], want["scripts/b.sh"] = "true\r\necho '{{ .V }}'\r\n", "true\necho 'x\r\ny'\n"
	payload := payloadOf(files)
	payload.Cmd = []string{"env A=b bash -eo pipefail install users.csv", "cat ./LICENSE; cd charts/a && sh run.sh"}
	same(t, "files", contents(t, prepare(t, payload, Inputs{Env: Env{Given: clusterfile.Env{"V": "x\r\ny"}}}).Files), want)
}
