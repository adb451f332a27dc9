// Package desired turns a Clusterfile and its images into what the cluster should be. It looks at no node.
package desired

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Cluster is what a Clusterfile and its images ask for.
type Cluster struct {
	File    *clusterfile.Clusterfile
	Secrets clusterfile.Env
	Copies  []Copy
	Runtime install.Runtime
	// Kubernetes is the base's version.
	Kubernetes string
	Kubeadm    *kubeadm.Config

	// BaseImage describes the base in the store. Base is its likeliest architecture: versions are the same in all.
	BaseImage image.Summary
	Base      *base.Base
	// Fetchable says that architectures can be added to the base, out of upstream's releases.
	Fetchable bool
	// Images are the patches and applications in the store, in the Clusterfile's order, and Missing the others.
	Images  []Image
	Missing []string
	// Addons are those that are on. The stored ones come first among the Images.
	Addons []addon.Choice
	// Leaving names the nodes that the run removes. The plan sets it.
	Leaving []string
	// Embedded are the container images that these carry for the nodes' architectures, from Store.Unpack.
	Embedded []embedded.Image

	// baseSpelling is the base's name in the Clusterfile.
	baseSpelling string
	bases        map[string]*base.Base
	ofBase       kubeadm.Overrides
}

// Image is a patch or an application.
type Image struct {
	image.Summary
	// Spelling is its name in the Clusterfile.
	Spelling string
	// Unfit says why its commands would fail halfway.
	Unfit    error
	payloads map[string]*image.Payload
}

// Payload returns the image's files, which are shared. For an architecture that has not been unpacked,
// or the empty one, it returns those of the likeliest.
func (i Image) Payload(arch string) *image.Payload {
	return cmp.Or(i.payloads[arch], i.payloads[likeliest(i.Summary)])
}

// Patches returns some of the Images.
func (c *Cluster) Patches() []Image { return c.ofType(image.TypePatch) }

// Applications returns some of the Images.
func (c *Cluster) Applications() []Image { return c.ofType(image.TypeApplication) }

// NameOf returns an application's name, which has the tag only if an earlier one has the same repository.
func (c *Cluster) NameOf(application Image) string {
	name, all := inventory.NameOf(application.Name), c.Applications()
	if first := slices.IndexFunc(all, func(each Image) bool { return inventory.NameOf(each.Name) == name }); first >= 0 && all[first].Name != application.Name {
		return application.Name
	}
	return name
}

func (c *Cluster) ofType(wanted image.Type) []Image {
	return slices.DeleteFunc(slices.Clone(c.Images), func(each Image) bool { return each.Type != wanted })
}

// HasBase reports whether the store has the base for an architecture.
func (c *Cluster) HasBase(arch string) bool {
	return slices.Contains(c.BaseImage.Architectures(), arch)
}

// BaseFor returns the base for a node's architecture, with the patches and Configs over it, or nil if that has not been unpacked.
func (c *Cluster) BaseFor(arch string) *base.Base { return c.bases[arch] }

// UsesDocker reports whether Docker is the nodes' runtime.
func (c *Cluster) UsesDocker() bool {
	return c.File.Spec.ContainerRuntime.Type == clusterfile.RuntimeDocker
}

// HasPodNetwork is false when the user brings one later; until then no node can be Ready.
func (c *Cluster) HasPodNetwork() bool { return c.File.Spec.Network.CNI != clusterfile.CNINone }

// HasGPUs reports whether any node is to get NVIDIA's runtime.
func (c *Cluster) HasGPUs() bool {
	return slices.ContainsFunc(c.File.Hosts(), func(host clusterfile.Host) bool { return host.GPU == clusterfile.GPUNvidia })
}

// DataTrees are the folders in which a node keeps data.
func (c *Cluster) DataTrees() []string {
	return install.DataTrees(c.Kubeadm, install.Runtime{ContainerRuntime: c.File.Spec.ContainerRuntime})
}

// Manifests returns the paths of a master's static pods.
func (c *Cluster) Manifests() []string { return snapshot.Manifests(c.Kubeadm.ExternalEtcd() == nil) }

// Revision is what a master, or a worker, is to run.
func (c *Cluster) Revision(master bool) revision.Revision {
	wanted := revision.Revision{Kubernetes: c.Kubernetes, Containerd: c.Base.Versions.Containerd, Settings: c.Kubeadm.NodeDigest(master)}
	if master && c.Kubeadm.ExternalEtcd() == nil {
		wanted.Etcd = c.Base.Image(base.Etcd).Tag
	}
	return wanted
}

// EtcdFolders is the part of the Founder that all masters share.
func (c *Cluster) EtcdFolders() etcd.Founder {
	founder := etcd.Founder{DataDir: c.Kubeadm.EtcdDataDir()}
	for _, arg := range c.Kubeadm.Cluster.Etcd.Local.ExtraArgs {
		if arg.Name == "wal-dir" {
			founder.WALDir = arg.Value
		}
	}
	return founder
}

// StorageWish says how much the default StorageClass is wanted.
func (c *Cluster) StorageWish() storage.Wish {
	switch c.File.Spec.Storage {
	case clusterfile.StorageLocal:
		return storage.Required
	case clusterfile.StorageNone:
		return storage.Unwanted
	}
	return storage.Preferred
}

// LacksProvisioner is the complaint about a base that cannot give that class.
func (c *Cluster) LacksProvisioner() error {
	return fmt.Errorf("%s has no local-path provisioner, which the default StorageClass needs: "+
		"make it again with `slipway image base`, or set storage: none", c.Base.Name)
}
