package containers

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/slipway/slipway/pkg/clusterfile"
)

// load returns cluster demo, whose one master has the given container settings.
func load(t *testing.T, settings string) *clusterfile.Clusterfile {
	t.Helper()
	file, err := clusterfile.Load(strings.NewReader("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: demo}\n"+
		"spec: {image: [base], hosts: [{roles: [master], container: {"+settings+"}}]}"), clusterfile.LoadOptions{})
	check(t, err)
	return file
}

func settingsOf(t *testing.T, settings string) map[string]string {
	t.Helper()
	file := load(t, settings)
	return fixedSettings(file.Hosts()[0], file.Spec.API)
}

func TestOnlyARealChangeOfSettingsCounts(t *testing.T) {
	for _, test := range []struct{ was, now, want string }{
		{`ports: ["80:80", "53:53/udp"], memory: 1Gi`, `ports: ["53:53/udp", "127.0.0.1:80:80/tcp"], memory: 1024Mi`, ""},
		{`cpus: 2`, `memory: 1Gi`, "container.cpus, container.memory"},
		{`ports: ["53:53"]`, `ports: ["53:53/udp"]`, ""},
		{`mounts: ["/a:/data"]`, `mounts: ["/a:/data:ro"]`, "container.mounts"},
		{``, `autoRemove: true, fqdn: api.demo.test`, "container.autoRemove, container.fqdn"},
	} {
		if got := changedSettings(settingsOf(t, test.was), settingsOf(t, test.now)); got != test.want {
			t.Errorf("from %s to %s: got %q, want %q", test.was, test.now, got, test.want)
		}
	}
}

func TestNodeOptions(t *testing.T) {
	file := load(t, `cpus: 1.5, memory: 1Gi, hostname: web, fqdn: api.demo.test, autoRemove: true, ports: ["8053:53/udp"], mounts: ["/a:/data:ro"]`)
	driver := &Driver{cluster: "demo", spec: file.Spec}
	label := nodeLabel{Container: driver.containerName("web"), Address: netip.MustParseAddr("192.0.2.2"), API: netip.MustParseAddrPort("127.0.0.1:16443")}
	options := driver.nodeOptions(file.Hosts()[0], label, "image", &nodeNetwork{name: "net", subnet: netip.MustParsePrefix("192.0.2.0/24")})

	host, endpoint := options.HostConfig, options.NetworkingConfig.EndpointsConfig["net"]
	var ports []string
	for inside, outside := range host.PortBindings {
		ports = append(ports, fmt.Sprint(inside, outside))
	}
	slices.Sort(ports)
	for what, holds := range map[string]bool{
		"names":       options.Name == "demo-web" && options.Config.Hostname == "web" && slices.Equal(endpoint.Aliases, []string{"web", "api.demo.test"}),
		"address":     endpoint.IPAMConfig.IPv4Address == label.Address,
		"limits":      host.NanoCPUs == 1.5e9 && host.Memory == 1<<30 && host.MemorySwap == 1<<30,
		"tasks":       *host.PidsLimit == -1,
		"auto-remove": host.AutoRemove && host.RestartPolicy.IsNone(),
		"volume":      host.Mounts[0].VolumeOptions.Labels[labelCluster] == "demo",
		"mount":       host.Mounts[1] == mount.Mount{Type: mount.TypeBind, Source: "/a", Target: "/data", ReadOnly: true},
		"ports":       slices.Equal(ports, []string{"53/udp [{127.0.0.1 8053}]", "6443/tcp [{127.0.0.1 16443}]"}),
	} {
		if !holds {
			t.Errorf("wrong %s in %+v", what, host)
		}
	}
}

func TestTheAPIEndpointIsOneThatTheOperatorCanDial(t *testing.T) {
	for _, test := range []struct{ engine, published, fqdn, want string }{
		{"unix:///engine.sock", "127.0.0.1:16443", "", "127.0.0.1:16443"},
		{"unix:///engine.sock", "127.0.0.1:16443", "api.demo.test", "api.demo.test:16443"},
		{"tcp://localhost:2375", "0.0.0.0:16443", "", "127.0.0.1:16443"},
		{"tcp://[::1]:2375", "[::]:16443", "", "[::1]:16443"},
		{"ssh://ops@engine.test:22", "0.0.0.0:16443", "", "engine.test:16443"},
	} {
		if got := apiAccess(test.engine, netip.MustParseAddrPort(test.published), test.fqdn).Endpoint; got != test.want {
			t.Errorf("%v: got %s", test, got)
		}
	}
}

func TestAChosenAPIPortAvoidsThoseOfOtherClusters(t *testing.T) {
	file := load(t, "")
	driver, host := &Driver{spec: file.Spec, firstMaster: "demo-master-1"}, file.Hosts()[0]
	var found survey
	for port := range uint16(apiPortCount) {
		found.others = append(found.others, ownContainer{nodeLabel: nodeLabel{API: netip.AddrPortFrom(file.Spec.API.ListenAddress, lowestAPIPort+port)}})
	}
	if got := driver.chooseAPIPort(host, found); got.Port() != lowestAPIPort+apiPortCount || !got.Addr().IsLoopback() {
		t.Errorf("chose %s", got)
	}
	if driver.spec.API.Port = 7443; driver.chooseAPIPort(host, found).Port() != 7443 {
		t.Error("api.port is ignored")
	}
}

func TestTakenPortsAreFound(t *testing.T) {
	found := survey{all: []container.Summary{{Names: []string{"/web"}, Ports: []container.PortSummary{
		{IP: netip.MustParseAddr("127.0.0.1"), PublicPort: 80, Type: "tcp"}, {IP: netip.IPv4Unspecified(), PublicPort: 53, Type: "udp"},
	}}}}
	for port, want := range map[string]string{
		"127.0.0.1:80/tcp": "web", "0.0.0.0:80/tcp": "web", "127.0.0.2:53/udp": "web", "127.0.0.2:80/tcp": "", "127.0.0.1:80/udp": "",
	} {
		address, protocol, _ := strings.Cut(port, "/")
		outside := netip.MustParseAddrPort(address)
		if got, _ := publisher(found, clusterfile.Port{HostIP: outside.Addr(), HostPort: outside.Port(), Protocol: protocol}); got != want {
			t.Errorf("%s: got %q", port, got)
		}
	}

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	if !inUseHere(t.Context(), netip.MustParseAddrPort(listener.Addr().String()), "tcp") {
		t.Error("a listener goes unseen")
	}
}

func TestAddressesAreHandedOutOnceAndInOrder(t *testing.T) {
	nodes := &nodeNetwork{subnet: netip.MustParsePrefix("192.0.2.0/29"), taken: map[netip.Addr]bool{netip.MustParseAddr("192.0.2.3"): true}}
	var got []string
	for address, err := nodes.reserve(); err == nil; address, err = nodes.reserve() {
		got = append(got, address.String())
	}
	if !slices.Equal(got, []string{"192.0.2.2", "192.0.2.4", "192.0.2.5", "192.0.2.6"}) {
		t.Errorf("got %v", got)
	}
}
