package kubeconfig

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/homedir"
)

// locate lists the files that make up the kubeconfig, the one that wins first.
func locate(path string) ([]string, error) {
	if path != "" {
		return []string{path}, nil
	}
	listed := filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	if listed = slices.DeleteFunc(listed, func(p string) bool { return p == "" }); len(listed) > 0 {
		return listed, nil
	}
	home := homedir.HomeDir()
	if home == "" {
		return nil, errors.New("cannot find your kubeconfig: set HOME or KUBECONFIG, or pass --kubeconfig")
	}
	return []string{filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)}, nil
}

// defaultPath is where kubectl puts new entries: the first file that exists, or else the last.
func defaultPath(paths []string) string {
	if i := slices.IndexFunc(paths, isRegular); i >= 0 {
		return paths[i]
	}
	return paths[len(paths)-1]
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// files is a kubeconfig that may be spread over several files. It is never
// empty, and starts with the one at defaultPath.
type files []*file

func loadAll(paths []string) (files, error) {
	var all files
	first := defaultPath(paths)
	for _, path := range paths {
		if path != first && !isRegular(path) {
			continue
		}
		f, err := load(path)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all, func(other *file) bool { return other.resolved == f.resolved }) {
			all = append(all, f)
		}
	}
	return all, nil
}

func (all files) first() *file { return all[0] }

// holding returns the file in which entries called name must be, to be the ones that win.
func (all files) holding(name string) *file {
	for _, f := range all {
		if f.config.Contexts[name] != nil || f.config.Clusters[name] != nil || f.config.AuthInfos[name] != nil {
			return f
		}
	}
	return all.first()
}

func (all files) context(name string) *api.Context {
	for _, f := range all {
		if context := f.config.Contexts[name]; context != nil {
			return context
		}
	}
	return nil
}

func (all files) currentContext() string {
	for _, f := range all {
		if f.config.CurrentContext != "" {
			return f.config.CurrentContext
		}
	}
	return ""
}
