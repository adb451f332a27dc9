package clusterfile

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Password returns the login password, from wherever it is given, or "" if it is not.
func (s SSH) Password() (string, error) { return s.login().read() }

// SudoPassword returns the password for sudo, from wherever it is given, or "" if it is not.
func (s SSH) SudoPassword() (string, error) { return s.sudo().read() }

// Password returns the login password, from wherever it is given, or "" if it is not.
func (b Bastion) Password() (string, error) { return b.login().read() }

// Secret returns the password, from wherever it is given, or "" if it is not.
func (g Registry) Secret() (string, error) { return g.login().read() }

// password is the three fields that can give one: key, keyEnv and keyFile.
type password struct{ key, inline, env, file string }

func (s SSH) login() password { return password{"passwd", s.Passwd, s.PasswdEnv, s.PasswdFile} }

func (s SSH) sudo() password {
	return password{"sudoPasswd", s.SudoPasswd, s.SudoPasswdEnv, s.SudoPasswdFile}
}

func (b Bastion) login() password { return password{"passwd", b.Passwd, b.PasswdEnv, b.PasswdFile} }

func (g Registry) login() password {
	return password{"password", g.Password, g.PasswordEnv, g.PasswordFile}
}

func (p password) given() bool { return cmp.Or(p.inline, p.env, p.file) != "" }

func (p password) validate(parent string, r *report) {
	path := child(parent, p.key)
	if p.env != "" && !variableName.MatchString(p.env) {
		r.add(path+"Env", "must be the name of a variable, without $")
	}
	const one = "give only one of %[1]s, %[1]sEnv and %[1]sFile"
	if p.file != "" && p.inline+p.env != "" {
		r.add(path+"File", one, p.key)
	} else if p.env != "" && p.inline != "" {
		r.add(path+"Env", one, p.key)
	}
}

func (p password) read() (string, error) {
	switch {
	case p.env != "":
		value := os.Getenv(p.env)
		if value == "" {
			return "", fmt.Errorf("%sEnv names the variable %s, which is not set or is empty; export it", p.key, p.env)
		}
		return value, nil
	case p.file != "":
		value, err := readPasswordFile(p.file)
		if err != nil {
			return "", fmt.Errorf("read %sFile: %w", p.key, err)
		}
		return value, nil
	}
	return p.inline, nil
}

func readPasswordFile(name string) (string, error) {
	name, err := absolutePath(name, "")
	if err != nil {
		return "", err
	}
	data, err := readStart(name, maxPasswordBytes+1)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if line, ended := strings.CutSuffix(text, "\n"); ended {
		text = strings.TrimSuffix(line, "\r")
	}
	switch {
	case len(data) > maxPasswordBytes:
		return "", fmt.Errorf("%s is larger than the limit of %d KiB", name, maxPasswordBytes>>10)
	case text == "":
		return "", fmt.Errorf("%s is empty; put the password in it", name)
	case err != nil || strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s is not plain text; save it as UTF-8", name)
	}
	return text, nil
}
