package clusterfile

// tally counts settings and their text.
type tally struct{ entries, bytes int64 }

func (t *tally) add(texts ...string) {
	t.entries++
	for _, text := range texts {
		t.bytes += int64(len(text))
	}
}

func (t *tally) addMaps(all ...map[string]string) {
	for _, entries := range all {
		for key, value := range entries {
			t.add(key, value)
		}
	}
}

// sharedSettings counts what the file may give to every host.
func (c *Clusterfile) sharedSettings() (t tally) {
	t.addMaps(c.Spec.Env, c.Spec.Sysctls)
	for _, module := range c.Spec.KernelModules {
		t.add(module)
	}
	for _, alias := range c.Spec.HostAliases {
		t.add(alias.Hostnames...)
	}
	t.entries += int64(len(c.Spec.Registries) + len(c.Spec.Files) + len(c.Plugins))
	return t
}

// admitSettings counts the settings of a group's hosts. Plans, Nodes and reports spell these out for
// each host, so a small file could otherwise take more memory than there is.
func (s *census) admitSettings(g HostGroup, hosts int, path string) {
	each := s.shared
	each.addMaps(g.Labels, g.Env, g.Sysctls, g.KubeletExtraArgs)
	for _, taint := range g.Taints {
		each.add(taint.Key, taint.Value)
	}
	if g.Container != nil {
		for _, mount := range g.Container.Mounts {
			each.add(mount.Source, mount.Target)
		}
	}
	exceeded := func() bool { return s.settings.entries > maxHostSettings || s.settings.bytes > maxHostSettingBytes }
	if exceeded() || s.hosts > MaxHosts {
		return
	}
	s.settings.entries += each.entries * int64(hosts)
	s.settings.bytes += each.bytes * int64(hosts)
	if exceeded() {
		s.add(path, "the cluster exceeds the limit of %d settings or %d MiB for all hosts together, as each host here has %d (%d KiB); "+
			"give them fewer labels, taints, variables or other settings", maxHostSettings, maxHostSettingBytes>>20, each.entries, each.bytes>>10)
	}
}
