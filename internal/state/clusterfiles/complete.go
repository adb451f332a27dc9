package clusterfiles

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// CompletedBy returns a Clusterfile from a cluster's record, with what a record does not keep taken
// from local: logins, passwords and the data of Configs. Only local decides which of the user's files
// and variables are read, so it must have the same secretEnv names and files targets.
func CompletedBy(c, local *clusterfile.Clusterfile) (*clusterfile.Clusterfile, error) {
	result := *c
	spec := &result.Spec
	if spec.SSH = local.Spec.SSH; len(local.Spec.Hosts) == 0 {
		spec.SSH = local.Spec.SSH.Over(withoutCredentials(c.Spec.SSH))
	}
	spec.Env = withProxyLoginsOf(spec.Env, local.Spec.Env)
	spec.Hosts, spec.Backup = slices.Clone(spec.Hosts), BackupOf(c, local)
	groups := groupsByHost(local)
	for i, hosts := range c.HostsByGroup() {
		group := &spec.Hosts[i]
		mine := groups.with(hosts)
		if mine >= 0 {
			group.Env = withProxyLoginsOf(group.Env, local.Spec.Hosts[mine].Env)
		}
		group.SSH = loginOf(local, *group, mine)
	}

	spec.Registries = slices.Clone(spec.Registries)
	for i := range spec.Registries {
		var mine clusterfile.Registry
		if at := slices.IndexFunc(local.Spec.Registries, func(r clusterfile.Registry) bool { return r.Host == spec.Registries[i].Host }); at >= 0 {
			mine = local.Spec.Registries[at]
		}
		spec.Registries[i].Password, spec.Registries[i].PasswordEnv, spec.Registries[i].PasswordFile = mine.Password, mine.PasswordEnv, mine.PasswordFile
	}
	result.Configs = slices.Clone(c.Configs)
	for i := range result.Configs {
		config := &result.Configs[i].Spec
		if at := slices.IndexFunc(local.Configs, func(mine clusterfile.Config) bool { return mine.Spec.Digest() == config.Digest() }); at >= 0 {
			config.Data, config.DataDigest = local.Configs[at].Spec.Data, local.Configs[at].Spec.DataDigest
		}
	}

	var lacking string
	if !slices.EqualFunc(spec.SecretEnv, local.Spec.SecretEnv, func(a, b clusterfile.Secret) bool { return a.Name == b.Name }) {
		lacking = "secretEnv"
	}
	if !slices.EqualFunc(spec.Files, local.Spec.Files, func(a, b clusterfile.File) bool { return a.To == b.To }) {
		lacking = cmp.Or(lacking, "files")
	}
	if lacking != "" {
		return nil, fmt.Errorf("the cluster uses spec.%s, which its record does not hold: pass its current Clusterfile with -f", lacking)
	}
	spec.SecretEnv, spec.Files = local.Spec.SecretEnv, local.Spec.Files
	return &result, nil
}

// BackupOf returns c's settings. If both files have a passphrase, local says where this machine has it.
func BackupOf(c, local *clusterfile.Clusterfile) clusterfile.Backup {
	settings, mine := c.Spec.Backup, local.Spec.Backup
	if settings.PassphraseEnv+settings.PassphraseFile != "" && mine.PassphraseEnv+mine.PassphraseFile != "" {
		settings.PassphraseEnv, settings.PassphraseFile = mine.PassphraseEnv, mine.PassphraseFile
	}
	return settings
}

// groupIndex has the index of each host's first group, by its address and name.
type groupIndex map[[2]string]int

func groupsByHost(c *clusterfile.Clusterfile) groupIndex {
	groups := groupIndex{}
	for i, hosts := range slices.Backward(c.HostsByGroup()) {
		for _, host := range hosts {
			groups[[2]string{host.Address, host.Name}] = i
		}
	}
	return groups
}

// with returns the index of the first group that has one of the hosts, or -1.
func (g groupIndex) with(hosts []clusterfile.Host) int {
	first := -1
	for _, host := range hosts {
		if i, found := g[[2]string{host.Address, host.Name}]; found && (first < 0 || i < first) {
			first = i
		}
	}
	return first
}

// loginOf returns c's SSH settings for a group of another Clusterfile. mine is c's group with one of its hosts, or -1.
func loginOf(c *clusterfile.Clusterfile, group clusterfile.HostGroup, mine int) clusterfile.SSH {
	if mine >= 0 {
		return c.Spec.Hosts[mine].SSH
	}
	// Hosts that were added to a group, or taken out of one, are like it but for their keys.
	plain := withoutCredentials(group.SSH)
	for _, mine := range c.Spec.Hosts {
		login := mine.SSH
		if login.HostKeys = plain.HostKeys; !isCounted(group) && !isCounted(mine) && reflect.DeepEqual(withoutCredentials(login), plain) {
			return login
		}
	}
	return plain
}

func withProxyLoginsOf(e, local clusterfile.Env) clusterfile.Env {
	whole := maps.Clone(e)
	for name, value := range local.WithoutProxyLogins() {
		if recorded, found := e[name]; found && recorded == value {
			whole[name] = local[name]
		}
	}
	return whole
}

// HasProxyLogins reports whether a proxy variable has a user or a password, which a record leaves out.
func HasProxyLogins(c *clusterfile.Clusterfile) bool {
	return slices.ContainsFunc(c.Hosts(), func(h clusterfile.Host) bool { return !maps.Equal(h.Env, h.Env.WithoutProxyLogins()) })
}

func withoutCredentials(s clusterfile.SSH) clusterfile.SSH {
	plain := clusterfile.SSH{User: s.User, Port: s.Port, HostKeys: s.HostKeys, StrictHostKeys: s.StrictHostKeys, Bastion: slices.Clone(s.Bastion)}
	for i, hop := range s.Bastion {
		plain.Bastion[i] = clusterfile.Bastion{Host: hop.Host, User: hop.User, Port: hop.Port, HostKeys: hop.HostKeys}
	}
	return plain
}
