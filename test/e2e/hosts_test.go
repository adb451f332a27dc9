//go:build e2e

package e2e

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/labhost"
)

const (
	labScript = "../../hack/lab"
	// hostTag tells the SSH hosts of these tests from others in the same lab.
	hostTag      = "e2e"
	noisyStartUp = "echo Welcome; echo no such program >&2; export BASH_ENV=/root/.bashrc ENV=/root/.bashrc\n"
)

// startHosts starts SSH hosts, which go when the test ends, and returns their IPv4 addresses.
// The flags are those of hack/lab hosts.
func startHosts(t *testing.T, n int, flags ...string) []string {
	t.Helper()
	argv := append([]string{labScript, "hosts", strconv.Itoa(n), "--tag", hostTag}, flags...)
	addresses := strings.Fields(shell{}.must(t, argv...))
	var containers []string
	for _, address := range addresses {
		containers = append(containers, hostContainer(address))
	}
	t.Cleanup(func() {
		if err := labhost.Remove(containers); err != nil {
			t.Error(err)
		}
	})
	// Every test on these hosts then shows that no inner shell reads start-up files.
	for _, container := range containers {
		shell{}.feed(t, noisyStartUp, "docker", "exec", "--interactive", container, "tee", "--append", "/root/.bashrc").expect(t, 0)
	}
	return addresses
}

// hostContainer returns the name of the container that is the host at an IPv4 address.
func hostContainer(address string) string { return labhost.Container(address) }

// hostIPv6 returns the IPv6 address of the host at an IPv4 address.
func hostIPv6(address string) string {
	bytes := netip.MustParseAddr(address).As4()
	return fmt.Sprintf("fd77:%d::%d", bytes[2], bytes[3])
}

// nodeName is the host name that the lab gives a host.
func nodeName(t *testing.T, address string) string {
	t.Helper()
	return shell{}.must(t, "docker", "exec", hostContainer(address), "uname", "-n")
}
