//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/test/internal/labhost"
)

const findCredentials = "find /etc /root /run/slipway* -name '*.key' -o -name '*admin.conf' -o -name '*discovery.conf' -o -name 'bootstrap-kubelet.conf' -o -name .kube"

// newHostCluster is newCluster for SSH hosts that root reaches with the lab's key, which spec may
// name as $KEY. Lab hosts reuse addresses with new keys, so each test starts with none recorded.
func newHostCluster(t *testing.T, name, spec string) *cluster {
	if err := os.RemoveAll(filepath.Join(os.Getenv("SLIPWAY_HOME"), "known_hosts")); err != nil {
		t.Fatal(err)
	}
	return newCluster(t, name, strings.ReplaceAll("\n  ssh: {pk: $KEY}"+spec, "$KEY", os.Getenv("LAB_SSH_KEY")))
}

func hostListing(t *testing.T, address string) string {
	t.Helper()
	listing, err := labhost.Listing(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

func wantSameListing(t *testing.T, address, before string) {
	t.Helper()
	if err := labhost.CheckUnchanged(t.Context(), address, before); err != nil {
		t.Error(err)
	}
}
