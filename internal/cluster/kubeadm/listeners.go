package kubeadm

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Listener is a TCP port that a program binds on a node.
type Listener struct {
	Program string
	Port    uint16
}

// Listeners are the ports that the settings can move, wherever they have put them. first is for the
// first master, and kubeletFlags are those of the node's group.
func (c *Config) Listeners(master, first bool, kubeletFlags map[string]string) []Listener {
	var all []Listener
	// The last setting counts, and may list several addresses. Port 0 turns a listener off.
	add := func(program string, settings ...string) {
		for address := range strings.SplitSeq(settings[len(settings)-1], ",") {
			if listener := (Listener{program, PortOf(address)}); listener.Port != 0 && !slices.Contains(all, listener) {
				all = append(all, listener)
			}
		}
	}
	flag := func(path, name, usual string) []string { return append([]string{usual}, c.docs.flag(path, name)...) }
	kubelet := func(name string, configured int32) {
		kind := kindJoin
		if first {
			kind = kindInit
		}
		settings := flag(kind+".nodeRegistration.kubeletExtraArgs", name, strconv.Itoa(int(configured)))
		if value, given := kubeletFlags[name]; given {
			settings = append(settings, value)
		}
		add("kubelet", settings...)
	}

	kubelet("port", cmp.Or(c.Kubelet.Port, 10250))
	kubelet("healthz-port", *cmp.Or(c.Kubelet.HealthzPort, new(int32(10248))))
	kubelet("read-only-port", c.Kubelet.ReadOnlyPort)
	if !c.Cluster.Proxy.Disabled {
		// An address without a port keeps the usual one.
		add("kube-proxy", strconv.Itoa(int(cmp.Or(PortOf(c.Proxy.MetricsBindAddress), 10249))))
		add("kube-proxy", strconv.Itoa(int(cmp.Or(PortOf(c.Proxy.HealthzBindAddress), 10256))))
	}
	if !master {
		return all
	}
	add("kube-controller-manager", flag(controllerArgs, "secure-port", "10257")...)
	add("kube-scheduler", flag(schedulerArgs, "secure-port", "10259")...)
	if c.ExternalEtcd() == nil {
		add("etcd", flag(etcdArgs, "listen-metrics-urls", "2381")...)
		add("etcd", flag(etcdArgs, "listen-client-http-urls", "0")...)
	}
	return all
}

// PortOf reads a port that stands alone or ends an address or a URL. It returns 0 if there is none.
func PortOf(address string) uint16 {
	if _, err := netip.ParseAddr(address); err == nil {
		return 0
	}
	port, err := strconv.ParseUint(strings.TrimRight(address[strings.LastIndex(address, ":")+1:], "/ "), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}
