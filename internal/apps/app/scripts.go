package app

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/syntax"

	"github.com/slipway/slipway/internal/image"
)

// MaxScript is the largest file that is taken for a script.
const MaxScript = 1 << 20

// UnixText returns a script without a byte-order mark and Windows line endings, which no shell or kernel reads past.
// A script whose first and last lines end as on Unix keeps its carriage returns: they may be meant.
func UnixText(script []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), script)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return script // a program, or a script with an archive at its end
	}
	for _, end := range []int{bytes.IndexByte(text, '\n'), bytes.LastIndexByte(text, '\n')} {
		if end > 0 && text[end-1] == '\r' {
			return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		}
	}
	return text
}

// Calls are the paths of the files that shell programs run or source, as far as they are spelt out.
type Calls []string

// CallsIn finds none in a program that is not shell.
func CallsIn(programs ...string) (calls Calls) {
	for _, program := range programs {
		parsed, err := syntax.NewParser().Parse(strings.NewReader(program), "")
		if err != nil {
			continue
		}
		syntax.Walk(parsed, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok {
				calls = append(calls, calledBy(call)...)
			}
			return true
		})
	}
	return calls
}

func calledBy(call *syntax.CallExpr) Calls {
	isArgument := false
	for _, arg := range call.Args {
		switch word := literalEnd(arg.Parts); {
		case slices.Contains([]string{"sh", "bash", "dash", "source"}, path.Base(word)) || word == ".":
			isArgument = true
		case slices.Contains([]string{"env", "exec", "sudo", "pipefail"}, word) || strings.HasPrefix(word, "-") || strings.Contains(word, "="):
		case isArgument || strings.Contains(word, "/"):
			return Calls{path.Clean("/" + word)}
		default:
			return nil
		}
	}
	return nil
}

// literalEnd returns what follows the last expansion in a word: of "$dir/lib", that is /lib.
func literalEnd(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += literalEnd(part.Parts)
		default:
			text = ""
		}
	}
	return text
}

// Include reports whether one of the calls may mean the file, from whichever folder it is made.
func (c Calls) Include(file string) bool {
	return slices.ContainsFunc(c, func(called string) bool { return strings.HasSuffix("/"+file, called) })
}

// convertScripts makes UnixText of the files that a node may run. All others are data, and keep their bytes.
func (t tree) convertScripts(commands []string) error {
	calls, unsettled := CallsIn(commands...), slices.Sorted(maps.Keys(t))
	// A script that is found may call others.
	for found := true; found; {
		found = false
		var others []string
		for _, name := range unsettled {
			content, isScript, err := readScript(t[name], calls)
			if err != nil {
				return err
			} else if !isScript {
				others = append(others, name)
				continue
			}
			text := UnixText(content)
			if !bytes.Equal(text, content) {
				t[name] = image.NewFile(name, t[name].Mode, text)
			}
			further := CallsIn(string(text))
			calls, found = append(calls, further...), found || len(further) > 0
		}
		calls, unsettled = slices.Compact(slices.Sorted(slices.Values(calls))), others
	}
	return nil
}

// readScript opens only the files that may be scripts, since an image can have thousands of others.
func readScript(file image.File, calls Calls) (content []byte, isScript bool, err error) {
	name := strings.TrimSuffix(file.Path, ".tmpl")
	folder, _, _ := strings.Cut(name, "/")
	forNode, ending := folder != "charts" && folder != "manifests", path.Ext(name)
	isScript = calls.Include(name) || (forNode && (ending == ".sh" || ending == ".bash"))
	mayBeOne := isScript || (forNode && (ending == "" || file.Mode&0o100 != 0))
	if !mayBeOne || file.Size > MaxScript {
		return nil, false, nil
	}
	content, err = file.ReadAll(MaxScript)
	return content, isScript || bytes.HasPrefix(UnixText(content), []byte("#!")), err
}
