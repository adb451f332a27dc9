//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const findCredentials = "find /etc /root /run/slipway* -name '*.key' -o -name '*admin.conf' -o -name '*discovery.conf' -o -name 'bootstrap-kubelet.conf' -o -name .kube"

// newHostCluster is newCluster for SSH hosts that root reaches with the lab's key, which spec may
// name as $KEY. Lab hosts reuse addresses with new keys, so each test starts with none recorded.
func newHostCluster(t *testing.T, name, spec string) *cluster {
	if err := os.RemoveAll(filepath.Join(os.Getenv("SLIPWAY_HOME"), "known_hosts")); err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, name, strings.ReplaceAll("\n  ssh: {pk: $KEY}"+spec, "$KEY", os.Getenv("LAB_SSH_KEY")))
	c.env = append(c.env, "HOME="+t.TempDir(), "SSH_AUTH_SOCK=")
	return c
}

func decodeResult(t *testing.T, text string) processor.Result {
	t.Helper()
	return decode[processor.Result](t, text)
}

// hostListing describes a host's files, units, processes, mounts, links, routes and packet rules,
// less logs and what changes with each start of a container.
func hostListing(t *testing.T, address string) string {
	t.Helper()
	return shell{}.must(t, "bash", "-eo", "pipefail", "-c",
		`tar -C "$LAB_PARTS" -ch bin/nft lib | docker exec --interactive "$0" sh -c "$(cat testdata/list-host.sh)"`, hostContainer(address))
}

func wantSameListing(t *testing.T, address, before string) {
	t.Helper()
	was, now := strings.Split(before, "\n"), strings.Split(hostListing(t, address), "\n")
	only := func(in, notIn []string) []string {
		slices.Sort(notIn)
		return slices.DeleteFunc(slices.Clone(in), func(line string) bool {
			_, found := slices.BinarySearch(notIn, line)
			return found
		})
	}
	if lost, gained := only(was, now), only(now, was); len(lost)+len(gained) > 0 {
		t.Errorf("%s has lost:\n%s\nand gained:\n%s", address, strings.Join(lost, "\n"), strings.Join(gained, "\n"))
	}
}
