package clusterfile

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
)

var modePattern = regexp.MustCompile(`^(0o)?0*[0-7]{3}$`)

// String returns the mode in octal, such as 0644.
func (m FileMode) String() string { return fmt.Sprintf("%04o", uint32(m)) }

// parse reads octal however it is written, as chmod does.
func (m *FileMode) parse(text string) error {
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 32)
	if err != nil || bits == 0 || !modePattern.MatchString(text) {
		return notAMode(text)
	}
	*m = FileMode(bits)
	return nil
}

func notAMode(text string) error {
	return fmt.Errorf("%s is not a mode; write three octal digits from 001 to 777, such as 0644", quote(text))
}

// validate also cleans To.
func (f *File) validate(nodeNames []string, parent string, r *report) {
	if f.From == "" {
		r.add(parent+".from", "must not be empty")
	}
	switch {
	case !path.IsAbs(f.To) || hasControl(f.To):
		r.add(parent+".to", "%s must be an absolute path on the nodes, such as /etc/motd", quote(f.To))
	case climbs(f.To):
		r.add(parent+".to", "%s must be written without ..", quote(f.To))
	default:
		// The last slash means "into this folder".
		folder, name := path.Split(f.To)
		if f.To = path.Join(folder, name); (name == "" || name == ".") && f.To != "/" {
			f.To += "/"
		}
	}
	if fs.FileMode(f.Mode) > fs.ModePerm {
		r.add(parent+".mode", "%v", notAMode(f.Mode.String()))
	}
	f.Scope.validate(nodeNames, parent+".scope", r)
}
