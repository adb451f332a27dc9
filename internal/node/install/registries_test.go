package install

import (
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestTheClustersOwnImagesAreLookedForFirst(t *testing.T) {
	registries := []clusterfile.Registry{
		{Host: "docker.io", Mirrors: []string{"https://mirror.test", "https://own.test/v2/team/docker.io"}},
		{Host: "own.test", CA: "the CA\n"},
	}
	var got strings.Builder
	for _, mirror := range []Mirror{
		{Hosts: []string{AnyHost, "docker.io"}, Masters: []netip.AddrPort{netip.MustParseAddrPort("[2001:db8::2]:5001"), netip.MustParseAddrPort("[2001:db8::1]:5001")}, ClientCert: "/kubelet.pem"},
		{Hosts: []string{"a.test:5000", "docker.io"}, External: "own.test/team"},
	} {
		files, err := MirrorFiles(registries, mirror)
		check(t, err)
		for _, file := range files {
			content, err := file.Open()
			check(t, err)
			fmt.Fprintf(&got, "==> %s\n", file.Path)
			_, err = io.Copy(&got, content)
			check(t, err)
		}
	}
	wantGolden(t, "mirrors", got.String())
}
