package clusterfile

import (
	"cmp"
	"maps"
)

// Summary is a Clusterfile at a glance, with ranges expanded, defaults applied
// and no secrets. Its lists and maps are never nil.
type Summary struct {
	Name          string            `json:"name"`
	Images        []string          `json:"images"`
	PodSubnet     string            `json:"podSubnet"`
	ServiceSubnet string            `json:"serviceSubnet"`
	Env           map[string]string `json:"env"`
	Hosts         []HostSummary     `json:"hosts"`
}

// HostSummary is one node of a [Summary]. A container has no address, port or
// user, and an SSH host no name unless its group gives one.
type HostSummary struct {
	Name    string            `json:"name"`
	Driver  string            `json:"driver"`
	Address string            `json:"address"`
	Port    int               `json:"port"`
	User    string            `json:"user"`
	Roles   []Role            `json:"roles"`
	Labels  map[string]string `json:"labels"`
	Taints  []string          `json:"taints"`
}

// Summary returns what "slipway validate -o json" prints.
func (c *Clusterfile) Summary() Summary {
	s := Summary{
		Name:          c.Metadata.Name,
		Images:        append([]string{}, c.Spec.Image...),
		PodSubnet:     c.Spec.Network.PodSubnet,
		ServiceSubnet: c.Spec.Network.ServiceSubnet,
		Env:           map[string]string{},
		Hosts:         []HostSummary{},
	}
	maps.Copy(s.Env, c.Spec.Env.WithoutProxyLogins())
	for _, h := range c.Hosts() {
		host := HostSummary{
			Name:    h.Name,
			Driver:  h.Driver,
			Address: h.Address,
			Port:    h.Port,
			User:    h.SSH.User,
			Roles:   append([]Role{}, h.Roles...),
			Labels:  h.Labels,
			Taints:  []string{},
		}
		if h.Driver == DriverSSH {
			host.User = cmp.Or(host.User, defaultSSHUser)
		}
		if host.Labels == nil {
			host.Labels = map[string]string{}
		}
		for _, taint := range h.Taints {
			host.Taints = append(host.Taints, taint.String())
		}
		s.Hosts = append(s.Hosts, host)
	}
	return s
}
