package clusterfile

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile/internal/dialect"
)

// FromFlags makes the Clusterfile that command-line flags describe. masters and
// nodes are each a count of containers, or addresses and ranges joined by commas;
// nodes may be empty. No name means "default". images is as [Spec.Image], and need not have a base.
// The well-known images of sealos and sealer are read as in their files, with notices.
// Any error is an [*Error] whose paths are the flags.
func FromFlags(name string, images []string, masters, nodes string) (*Clusterfile, error) {
	translated := dialect.TranslateImages(images)
	c := &Clusterfile{
		APIVersion: APIVersion,
		Kind:       kindCluster,
		Metadata:   Metadata{Name: cmp.Or(name, "default")},
		Spec:       Spec{Image: translated.Names},
	}
	if translated.BringPodNetwork {
		c.Spec.Network.CNI = CNINone
	}
	r := newReport("")
	c.notices = r.inFile(translated.Notices)
	r.addAll(translated.Refusals)
	c.addGroup(RoleMaster, cmp.Or(strings.TrimSpace(masters), "0"), r)
	if nodes = strings.TrimSpace(nodes); nodes != "" {
		c.addGroup(RoleNode, nodes, r)
	}
	c.complete("", r)
	for i, p := range r.problems {
		r.problems[i].Path = flagFor(p.Path)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Clusterfile) addGroup(role Role, value string, r *report) {
	group, err := ParseHostGroup(role, value)
	if err != nil {
		r.add(groupPath(len(c.Spec.Hosts)), "%v", err)
	}
	c.Spec.Hosts = append(c.Spec.Hosts, group)
}

// ParseHostGroup reads a value of --masters or --nodes, as for [FromFlags]. It checks no address.
func ParseHostGroup(role Role, value string) (HostGroup, error) {
	group := HostGroup{Roles: []Role{role}}
	if strings.Trim(value, "+-0123456789") == "" {
		count, err := parseCount(value)
		group.Container = &Container{Count: count}
		return group, err
	}
	for entry := range strings.SplitSeq(value, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			group.IPs = append(group.IPs, entry)
		}
	}
	return group, nil
}

func flagFor(path string) string {
	switch {
	case path == "metadata.name":
		return "--cluster"
	case strings.HasPrefix(path, "spec.image"):
		return "--image"
	case strings.HasPrefix(path, groupPath(1)):
		return "--nodes"
	case strings.HasPrefix(path, "spec.hosts"):
		return "--masters"
	}
	return path
}

// ParseEnv reads the NAME=value entries of --env. A later one of the same name wins.
func ParseEnv(entries []string) (Env, error) {
	var env Env
	for i, entry := range entries {
		// The entry is not shown, as it may be private.
		if env.set(entry) != nil {
			return nil, fmt.Errorf("--env number %d must be NAME=value, with a name of letters, digits and _ that has no digit first", i+1)
		}
	}
	return env, nil
}

// OverrideEnv applies --env: the variables go into the spec, and beat those of the groups.
func (c *Clusterfile) OverrideEnv(env Env) {
	if len(env) == 0 {
		return
	}
	if c.Spec.Env == nil {
		c.Spec.Env = Env{}
	}
	maps.Copy(c.Spec.Env, env)
	for i := range c.Spec.Hosts {
		group := &c.Spec.Hosts[i]
		maps.DeleteFunc(group.Env, func(name, _ string) bool { _, beaten := env[name]; return beaten })
		if len(group.Env) == 0 {
			group.Env = nil
		}
	}
}
