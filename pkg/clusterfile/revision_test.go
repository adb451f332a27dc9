package clusterfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheRevisionAndValuesSurviveAnyEditor(t *testing.T) {
	const revision = "0123456789ab"
	const line = "# Revision: " + revision + "\n"
	template := strings.Replace(minimal, "demo", `"{{ .Values.name }}"`, 1)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, save := range map[string]func(string) string{
		"UTF-8":     func(text string) string { return text },
		"BOM":       func(text string) string { return byteOrderMark + text },
		"CR":        strings.NewReplacer("\n", "\r").Replace,
		"CRLF":      crlf,
		"UTF-16 LE": func(text string) string { return asUTF16(crlf(text), binary.LittleEndian) },
		"UTF-16 BE": func(text string) string { return asUTF16(text, binary.BigEndian) },
	} {
		t.Run(name, func(t *testing.T) {
			values := filepath.Join(t.TempDir(), "values.yaml")
			if err := os.WriteFile(values, []byte(save("other: 1\nname: demo\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			for text, opts := range map[string]LoadOptions{
				line + minimal:               {},
				"# First\n" + line + minimal: {},
				line + template:              {ValueFiles: []string{values}},
			} {
				file, err := Load(strings.NewReader(save(text)), opts)
				if err != nil {
					t.Fatal(err)
				}
				same(t, []string{revision, "demo"}, []string{file.revision, file.Metadata.Name})
			}
		})
	}
}
