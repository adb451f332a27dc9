package api_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	bashFirstLine = regexp.MustCompile(`^#!.*\bbash$`)
	bashCall      = regexp.MustCompile(`\bbash +[-"'$/<].*`)
	loginShell    = regexp.MustCompile(`\b((ba|da)?sh( +-\S+)* +(-[a-z]*[il][a-z]*|--login)|(su|runuser) +(-|-l|--login)|sudo +(-i|-s|--login))( |$)`)
	// goArguments makes a list of Go strings read like a command line.
	goArguments = strings.NewReplacer(`", "`, " ", `", `, ` "`)
)

// readsStartUpFiles reports whether a line starts a shell that may read the host's start-up files.
// --norc keeps bash from ~/.bashrc, and -p from $BASH_ENV and from functions in the environment.
func readsStartUpFiles(line string) bool {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") {
		return bashFirstLine.MatchString(line)
	}
	line = goArguments.Replace(line)
	return loginShell.MatchString(line) || bashCall.MatchString(strings.ReplaceAll(line, "bash --norc -p ", ""))
}

func TestShellsThatReadStartUpFilesAreRecognised(t *testing.T) {
	for line, want := range map[string]bool{
		`x=$(timeout 5 bash -c 'true')`:               true,
		`bash --norc -c true`:                         true,
		`bash --norc -p -c 'bash "$0"'`:               true,
		`ExecStart=/bin/bash /opt/x`:                  true,
		`#!/usr/bin/env bash`:                         true,
		`sh -lc true`:                                 true,
		`su - root`:                                   true,
		`[]string{"bash", "-c", script}`:              true,
		`[]string{"bash", file}`:                      true,
		`[]string{"sh", "-l", "-c", script}`:          true,
		`[]string{"bash", "--norc", "-p", "-c", one}`: false,
		`bash --norc -p -ec true`:                     false,
		`command -v bash >/dev/null`:                  false,
		`[]string{"sh", "bash", "dash"}`:              false,
		`sh -ec true`:                                 false,
		`# bash -c would`:                             false,
	} {
		if got := readsStartUpFiles(line); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestNoShellOfOursReadsStartUpFiles(t *testing.T) {
	root := os.DirFS("../..")
	for _, top := range []string{"internal", "pkg"} {
		err := fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata":
				return fs.SkipDir
			case entry.IsDir() || strings.HasSuffix(name, "_test.go") || path.Ext(name) == ".json":
				return nil
			}
			text, err := fs.ReadFile(root, name)
			for i, line := range strings.Split(string(text), "\n") {
				if readsStartUpFiles(line) {
					t.Errorf("%s:%d starts a shell that reads start-up files: use sh, or `bash --norc -p`", name, i+1)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
