package clusterfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	windowsRoot = regexp.MustCompile(`^([A-Za-z]:[\\/]|\\\\)`)
	homePrefix  = regexp.MustCompile(`^~($|[\\/])`)
)

// resolvePaths makes paths independent of the working directory.
func (c *Clusterfile) resolvePaths(dir string, r *report) {
	resolve := func(name *string, path string) {
		absolute, err := absolutePath(*name, dir)
		if err != nil {
			r.add(path, "%v", err)
			return
		}
		*name = absolute
	}
	// A key under ~ keeps that spelling, which holds for whoever reads the record.
	resolveSecret := func(name *string, path string) {
		if *name != "" && !homePrefix.MatchString(*name) {
			resolve(name, path)
		}
	}
	resolveSSH := func(ssh *SSH, path string) {
		resolveSecret(&ssh.PK, path+".pk")
		resolveSecret(&ssh.PasswdFile, path+".passwdFile")
		resolveSecret(&ssh.SudoPasswdFile, path+".sudoPasswdFile")
		for i := range ssh.Bastion {
			resolveSecret(&ssh.Bastion[i].PK, item(path+".bastion", i)+".pk")
			resolveSecret(&ssh.Bastion[i].PasswdFile, item(path+".bastion", i)+".passwdFile")
		}
	}
	for i := range c.Spec.Registries {
		resolveSecret(&c.Spec.Registries[i].PasswordFile, item("spec.registries", i)+".passwordFile")
	}
	for i := range c.Spec.SecretEnv {
		resolveSecret(&c.Spec.SecretEnv[i].FromFile, item("spec.secretEnv", i)+".fromFile")
	}
	for i := range c.Spec.Files {
		if from := &c.Spec.Files[i].From; *from != "" {
			resolve(from, item("spec.files", i)+".from")
		}
	}
	resolveSecret(&c.Spec.Backup.PassphraseFile, "spec.backup.passphraseFile")
	resolveSSH(&c.Spec.SSH, "spec.ssh")
	for i := range c.Spec.Hosts {
		group := &c.Spec.Hosts[i]
		resolveSSH(&group.SSH, groupPath(i)+".ssh")
		if group.Container != nil {
			for j := range group.Container.Mounts {
				resolve(&group.Container.Mounts[j].Source, item(groupPath(i)+".container.mounts", j))
			}
		}
	}
}

// absolutePath leaves the absolute paths of every system alone, because the
// engine, or the author of a record, may be on another one.
func absolutePath(name, dir string) (string, error) {
	switch {
	case strings.HasPrefix(name, "/") || windowsRoot.MatchString(name):
		return name, nil
	case homePrefix.MatchString(name):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~: %w", err)
		}
		return filepath.Join(home, name[1:]), nil
	case strings.HasPrefix(name, "~"):
		return "", errors.New("~name is not expanded; write the full path")
	case strings.HasPrefix(name, "$"):
		return "", errors.New("variables are not expanded; write ~/, a full path, or one relative to the Clusterfile")
	}
	return filepath.Abs(filepath.Join(dir, name))
}
