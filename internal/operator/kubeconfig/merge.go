package kubeconfig

import "slices"

// Merge puts a into the kubeconfig at path and returns the file that holds it.
// An empty path means the user's kubeconfig, by kubectl's rules. The context
// becomes the current one when it is new, or when there is none.
func Merge(path string, a Access) (written string, changed bool, err error) {
	if err := a.validate(); err != nil {
		return "", false, err
	}
	paths, err := locate(path)
	if err != nil {
		return "", false, err
	}
	if err := makeFolder(defaultPath(paths)); err != nil {
		return "", false, err
	}
	var target *file
	changed, err = edit(paths, func(all files) error {
		name := ContextName(a.Cluster)
		target = all.holding(name)
		existing := all.context(name)
		if existing != nil {
			target.config.Contexts[name] = existing.DeepCopy()
		}
		a.putInto(target.config)
		if existing != nil && all.currentContext() != "" {
			return nil
		}
		first := all.first().config
		previous := first.CurrentContext
		first.CurrentContext = name
		return setPrevious(target.config.Contexts[name], name, previous)
	})
	if err != nil {
		return "", false, err
	}
	return target.path, changed, nil
}

// Remove takes a cluster out of the kubeconfig at path; an empty path is as for
// Merge. If it was the current context, the one before it is current again.
func Remove(path, cluster string) (changed bool, err error) {
	paths, err := locate(path)
	if err != nil || !slices.ContainsFunc(paths, isRegular) {
		return false, err
	}
	return edit(paths, func(all files) error {
		name := ContextName(cluster)
		previous, err := previousOf(all.context(name), name)
		if err != nil {
			return err
		}
		for _, f := range all {
			delete(f.config.Clusters, name)
			delete(f.config.AuthInfos, name)
			delete(f.config.Contexts, name)
		}
		if all.context(previous) == nil {
			previous = ""
		}
		for _, f := range all {
			if f.config.CurrentContext == name {
				f.config.CurrentContext = previous
			}
			if err := bypass(f.config, name, previous); err != nil {
				return err
			}
		}
		return nil
	})
}

// Check reports, without writing, what would keep Merge from using path.
func Check(path string) error {
	paths, err := locate(path)
	if err != nil {
		return err
	}
	all, err := loadAll(paths)
	if err != nil {
		return err
	}
	return all.first().checkWritable()
}

// edit lets change alter the files, and saves those that it did, all under the lock.
func edit(paths []string, change func(files) error) (changed bool, err error) {
	unlock, err := lock(paths)
	if err != nil {
		return false, err
	}
	defer unlock()

	all, err := loadAll(paths)
	if err != nil {
		return false, err
	}
	if err := change(all); err != nil {
		return false, err
	}
	for _, f := range all {
		saved, err := f.save()
		if err != nil {
			return changed, err
		}
		changed = changed || saved
	}
	return changed, nil
}
