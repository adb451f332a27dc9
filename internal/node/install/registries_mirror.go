package install

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// AnyHost is the host of an image whose name has none, and which is served whichever is asked for.
const AnyHost = ""

// masterDialTimeout is short because containerd starts from the first mirror again for each layer,
// and would wait 30 seconds for a master that drops packets.
const masterDialTimeout = "500ms"

var pathComponent = regexp.MustCompile(`^[a-z0-9]+(([._]|-+)[a-z0-9]+)*$`)

// Mirror says where containerd finds the cluster's own images. The zero value is nowhere.
type Mirror struct {
	// Hosts are those in the images' names.
	Hosts []string
	// Masters are asked in this order.
	Masters []netip.AddrPort
	// ClientCert is the file with the certificate and the key by which they know the node. It is
	// kubelet's, which kubelet renews, and which containerd reads at each pull.
	ClientCert string
	// External is the user's own registry, as host[:port][/path], and takes the place of Masters.
	External string
}

// RepositoryPrefix is what a host's repositories are kept under, so that those of two never mix.
// No host has an underscore, so none can be taken for another.
func RepositoryPrefix(host string) string {
	prefix := strings.ReplaceAll(strings.ToLower(host), ":", "_")
	switch {
	case host == AnyHost:
		return "any_host"
	case !pathComponent.MatchString(prefix):
		return fmt.Sprintf("host_x%.8x", sha256.Sum256([]byte(prefix)))
	}
	return prefix
}

// endpoints are the places to look for an image of host, in order.
func (m Mirror) endpoints(host string, registries []clusterfile.Registry) []endpoint {
	var all []endpoint
	for _, served := range slices.Compact([]string{host, AnyHost}) {
		if !slices.Contains(m.Hosts, served) {
			continue
		}
		prefix := RepositoryPrefix(served)
		if m.External != "" {
			server, below, _ := strings.Cut(m.External+"/"+prefix, "/")
			scheme := "https"
			if settingsOf(registries, server).PlainHTTP {
				scheme = "http"
			}
			all = append(all, userMirror(scheme+"://"+server+"/v2/"+below, registries))
		}
		for _, master := range m.Masters {
			all = append(all, endpoint{"https://" + master.String() + "/v2/" + prefix, hostSettings{
				Capabilities: pullOnly(), CA: pki.Dir + "/pki/ca.crt", Client: m.ClientCert, OverridePath: true, DialTimeout: masterDialTimeout,
			}})
		}
	}
	return all
}
