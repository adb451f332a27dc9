//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

const (
	labScript = "../../hack/lab"
	// hostTag tells the SSH hosts of these tests from others in the same lab.
	hostTag = "e2e"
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
		if err := removeHostContainers(containers); err != nil {
			t.Error(err)
		}
	})
	return addresses
}

// hostContainer returns the name of the container that is the host at an IPv4 address.
func hostContainer(address string) string { return "lab-host-" + address }

// hostIPv6 returns the IPv6 address of the host at an IPv4 address.
func hostIPv6(address string) string {
	bytes := netip.MustParseAddr(address).As4()
	return fmt.Sprintf("fd77:%d::%d", bytes[2], bytes[3])
}

// resetLeftoverHosts removes the hosts of an earlier, killed run.
func resetLeftoverHosts() error {
	listed, err := exec.CommandContext(context.Background(),
		"docker", "ps", "--all", "--quiet", "--filter", "label=io.slipway.lab-host="+hostTag).Output()
	if err != nil {
		return fmt.Errorf("list the SSH hosts: %w", err)
	}
	return removeHostContainers(strings.Fields(string(listed)))
}

func removeHostContainers(containers []string) error {
	if len(containers) == 0 {
		return nil
	}
	args := append([]string{"rm", "--force", "--volumes"}, containers...)
	if out, err := exec.CommandContext(context.Background(), "docker", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("remove the SSH hosts: %w: %s", err, out)
	}
	return nil
}
