package clusterfile

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// CompletedBy returns a Clusterfile from a cluster's record, with what a record does not keep taken
// from local: logins, passwords and the data of Configs. Only local decides which of the user's files
// and variables are read, so it must have the same secretEnv names and files targets.
func (c *Clusterfile) CompletedBy(local *Clusterfile) (*Clusterfile, error) {
	result := *c
	spec := &result.Spec
	if spec.SSH = local.Spec.SSH; len(local.Spec.Hosts) == 0 {
		spec.SSH = local.Spec.SSH.over(c.Spec.SSH.withoutCredentials())
	}
	spec.Env = spec.Env.withProxyLoginsOf(local.Spec.Env)
	spec.Hosts = slices.Clone(spec.Hosts)
	localGroups := local.hostsByGroup()
	for i, hosts := range c.hostsByGroup() {
		group := &spec.Hosts[i]
		mine := slices.IndexFunc(localGroups, func(known []Host) bool {
			return slices.ContainsFunc(known, func(k Host) bool {
				return slices.ContainsFunc(hosts, func(h Host) bool { return h.Address == k.Address && h.Name == k.Name })
			})
		})
		if mine >= 0 {
			group.SSH, group.Env = local.Spec.Hosts[mine].SSH, group.Env.withProxyLoginsOf(local.Spec.Hosts[mine].Env)
		} else if mine = slices.IndexFunc(local.Spec.Hosts, func(g HostGroup) bool {
			like := g.SSH.withoutCredentials()
			like.HostKeys = nil
			return group.Container == nil && g.Container == nil && reflect.DeepEqual(like, group.SSH.withoutCredentials())
		}); mine >= 0 {
			// Hosts that scale-up has added are like an earlier group, but for their keys.
			group.SSH = local.Spec.Hosts[mine].SSH
			group.SSH.HostKeys = nil
		} else {
			group.SSH = group.SSH.withoutCredentials()
		}
	}

	spec.Registries = slices.Clone(spec.Registries)
	for i := range spec.Registries {
		var mine Registry
		if at := slices.IndexFunc(local.Spec.Registries, func(r Registry) bool { return r.Host == spec.Registries[i].Host }); at >= 0 {
			mine = local.Spec.Registries[at]
		}
		spec.Registries[i].Password, spec.Registries[i].PasswordEnv, spec.Registries[i].PasswordFile = mine.Password, mine.PasswordEnv, mine.PasswordFile
	}
	result.Configs = slices.Clone(c.Configs)
	for i := range result.Configs {
		config := &result.Configs[i].Spec
		if at := slices.IndexFunc(local.Configs, func(mine Config) bool { return mine.Spec.Digest() == config.Digest() }); at >= 0 {
			config.Data, config.DataDigest = local.Configs[at].Spec.Data, local.Configs[at].Spec.DataDigest
		}
	}

	var lacking string
	if !slices.EqualFunc(spec.SecretEnv, local.Spec.SecretEnv, func(a, b Secret) bool { return a.Name == b.Name }) {
		lacking = "secretEnv"
	}
	if !slices.EqualFunc(spec.Files, local.Spec.Files, func(a, b File) bool { return a.To == b.To }) {
		lacking = cmp.Or(lacking, "files")
	}
	if lacking != "" {
		return nil, fmt.Errorf("this takes a Clusterfile with the same %s as the cluster has: name the current one with -f", lacking)
	}
	spec.SecretEnv, spec.Files = local.Spec.SecretEnv, local.Spec.Files
	return &result, nil
}

func (e Env) withProxyLoginsOf(local Env) Env {
	whole := maps.Clone(e)
	for name, value := range local.withoutProxyLogins() {
		if recorded, found := e[name]; found && recorded == value {
			whole[name] = local[name]
		}
	}
	return whole
}

// HasProxyLogins reports whether a proxy variable has a user or a password, which [Clusterfile.Redacted] leaves out.
func (c *Clusterfile) HasProxyLogins() bool {
	return slices.ContainsFunc(c.Hosts(), func(h Host) bool { return !maps.Equal(h.Env, h.Env.withoutProxyLogins()) })
}
