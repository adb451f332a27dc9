package render

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A template leaves its data alone, and gives bounded text or an error that shows no value.
func FuzzText(f *testing.F) {
	f.Add(`{{ .Name | upper | quote }} {{ default "a" .Values.absent }} {{ env "HOME" }}`)
	f.Add(`{{ range $i, $ip := .Values.ips }}{{ if eq $i 0 }}{{ $ip | repeat 2 }}{{ else }}{{ index $.Env "PORT" }}{{ end }}{{ end }}`)
	f.Add(`{{ define "t" }}{{ toYaml . | nindent 2 }}{{ end }}{{ template "t" set .Values.ssh "user" .Password }}`)
	f.Add(`{{ with $v := .Password }}{{ printf "%5s" $v | int | until }}{{ fromJson $v | len }}{{ end }}{{ index .Values .Password }}`)
	f.Fuzz(func(t *testing.T, text string) {
		data := sample()
		got, err := Text("t", text, data, Options{Getenv: getenv})
		if diff := cmp.Diff(sample(), data); diff != "" || len(got) > maxBytes {
			t.Errorf("got %d bytes, and the data differs by:\n%s", len(got), diff)
		}
		if _, ours := errors.AsType[*Error](err); err != nil && !ours {
			t.Errorf("got %#v", err)
		}
		// fail and required show what the author asks them to.
		asked := strings.Contains(text, secret) || strings.Contains(text, "fail") || strings.Contains(text, "required")
		if err != nil && !asked && strings.Contains(err.Error(), secret) {
			t.Errorf("the error shows a value: %v", err)
		}
	})
}
