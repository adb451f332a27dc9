package base

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway/slipway/internal/image"
)

const (
	namePrefix         = "kubernetes:"
	upstreamRepository = "registry.k8s.io"
	dockerHub          = "docker.io"
	upstreamProxyModes = "nftables,iptables,ipvs"

	containerdVersion = "v2.4.2"
	runcVersion       = "v1.5.3"
	cniVersion        = "v1.10.0"
	haproxyVersion    = "3.2.25"
	registryVersion   = "v3.1.3"
	// Application images in use today were written for Helm 3. Helm 4 has dropped some of its flags.
	helmVersion      = "v3.22.2"
	localPathVersion = "v0.0.37"
	busyboxVersion   = "1.37.0"
	// Later versions of the enforcer do not start on a kernel without CONFIG_NETFILTER_NETLINK_GLUE_CT.
	policiesVersion = "v0.8.0"
	// nftTag names the kube-proxy image that the nodes' nft and iptables come from, whatever the cluster's version.
	// It must be one of which ProxyReadsNewRules holds.
	nftTag = "v1.37.3"
)

// releasePattern admits only the suffixes that upstream uses; any other marks a user's own base.
var releasePattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$`)

// upstreamVersions pins what goes with a version of Kubernetes. The tags are those
// in kubeadm's constants at the latest patch release of each minor version, but for
// the etcd of 1.36: that is the oldest from which etcd supports a rolling upgrade to 3.7.
func upstreamVersions(kubernetes string) (Versions, error) {
	kubernetes = "v" + strings.TrimPrefix(kubernetes, "v")
	if err := checkKubernetes(kubernetes); err != nil {
		return Versions{}, err
	}
	minor, err := strconv.Atoi(kubernetesPattern.FindStringSubmatch(kubernetes)[1])
	if err != nil {
		return Versions{}, err
	}
	v, ok := map[int]Versions{
		31: {Etcd: "3.5.24-0", CoreDNS: "v1.11.3", Pause: "3.10"},
		32: {Etcd: "3.5.24-0", CoreDNS: "v1.11.3", Pause: "3.10"},
		33: {Etcd: "3.5.24-0", CoreDNS: "v1.12.0", Pause: "3.10"},
		34: {Etcd: "3.6.5-0", CoreDNS: "v1.12.1", Pause: "3.10.1"},
		35: {Etcd: "3.6.6-0", CoreDNS: "v1.13.1", Pause: "3.10.1"},
		36: {Etcd: "3.6.11-0", CoreDNS: "v1.14.2", Pause: "3.10.2"},
		37: {Etcd: "3.7.0-0", CoreDNS: "v1.14.6", Pause: "3.10.2"},
	}[minor]
	if !ok {
		return Versions{}, fmt.Errorf("the components of Kubernetes 1.%d are not known: make its base with --from", minor)
	}
	v.Kubernetes, v.Containerd, v.Runc, v.CNI, v.HAProxy = kubernetes, containerdVersion, runcVersion, cniVersion, haproxyVersion
	v.Helm, v.Registry, v.LocalPathProvisioner, v.Busybox = helmVersion, registryVersion, localPathVersion, busyboxVersion
	v.Keepalived, v.NetworkPolicies = keepalivedVersion, policiesVersion
	return v, nil
}

// upstreamPath is a system image's place in its registry.
func upstreamPath(component string) string {
	switch component {
	case CoreDNS:
		return "coredns/coredns"
	case LocalPathProvisioner:
		return "rancher/" + component
	case NetworkPolicies:
		return "networking/" + component
	case Busybox:
		return "library/" + component
	}
	return component
}

func onDockerHub(component string) bool { return slices.Contains(storageComponents(), component) }

func (v *Versions) upstreamRef(component string) string {
	registry := upstreamRepository
	if onDockerHub(component) {
		registry = dockerHub
	}
	return registry + "/" + upstreamPath(component) + ":" + v.tag(component)
}

func masterOnly(component string) bool {
	return !slices.Contains([]string{Pause, KubeProxy, CoreDNS, Busybox, NetworkPolicies}, component)
}

// UpstreamVersion returns the version in a name of the form kubernetes:vX.Y.Z,
// whether or not that version is supported.
func UpstreamVersion(imageName string) (version string, ok bool) {
	name, err := image.NormalizeName(imageName)
	version, ok = strings.CutPrefix(name, namePrefix)
	if err != nil || !ok || !releasePattern.MatchString(version) {
		return "", false
	}
	return version, true
}

// IsUpstream tells a base of FromUpstream or Outline from one of FromDir.
func IsUpstream(b *Base) bool { return b.Repository == upstreamRepository }

// ProxyReadsNewRules reports whether the nft in the base's kube-proxy image is known to survive rules that
// nft 1.1.3 or later has written. Before 1.0.6.1 it crashes on their sets (kubernetes/kubernetes#136786).
func (b *Base) ProxyReadsNewRules() bool {
	release, err := version.ParseGeneric(b.Versions.Kubernetes)
	if err != nil || !IsUpstream(b) {
		return false
	}
	firstPatch, fixed := map[uint]uint{35: 12, 36: 8, 37: 3}[release.Minor()]
	return release.Minor() > 37 || (fixed && release.Patch() >= firstPatch)
}

// Outline describes, offline, the base that FromUpstream would make. It has no
// files, digests or architecture.
func Outline(version string) (*Base, error) {
	versions, err := upstreamVersions(version)
	if err != nil {
		return nil, err
	}
	b := &Base{
		Payload:    &image.Payload{Name: namePrefix + versions.Kubernetes},
		Versions:   versions,
		Repository: upstreamRepository,
		ProxyModes: strings.Split(upstreamProxyModes, ","),
	}
	for _, component := range versions.components() {
		b.SystemImages = append(b.SystemImages, SystemImage{
			Component: component, Ref: versions.upstreamRef(component), Tag: versions.tag(component), MasterOnly: masterOnly(component),
		})
	}
	return b, nil
}
