// Package base makes and reads base images: the cluster images that hold
// Kubernetes, its runtime and its system images.
package base

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"github.com/slipway/slipway/internal/image"
)

// ToolsDir is where the files under tools/ belong on a node. The wrappers
// under bin/ look for them there.
const ToolsDir = "/opt/slipway/tools"

// format is the version of a base image's files and labels.
const format = 1

// Labels that only base images have.
const (
	labelRepository = "slipway.repository"
	labelProxyModes = "slipway.proxy-modes"
)

// The components that run from system images.
const (
	Pause                 = "pause"
	KubeProxy             = "kube-proxy"
	CoreDNS               = "coredns"
	Etcd                  = "etcd"
	KubeAPIServer         = "kube-apiserver"
	KubeControllerManager = "kube-controller-manager"
	KubeScheduler         = "kube-scheduler"
)

// The components behind the default StorageClass, which a base may lack. The provisioner starts
// Busybox on a node to make or remove a volume's folder there.
const (
	LocalPathProvisioner = "local-path-provisioner"
	Busybox              = "busybox"
)

// NetworkPolicies enforces NetworkPolicy. A base may lack it.
const NetworkPolicies = "kube-network-policies"

// The programs for masters that a base may lack, as paths for File.
const (
	HelmProgram     = "bin/helm"
	RegistryProgram = "bin/registry"
)

func storageComponents() []string { return []string{LocalPathProvisioner, Busybox} }

func systemComponents() []string {
	return []string{Pause, KubeProxy, CoreDNS, Etcd, KubeAPIServer, KubeControllerManager, KubeScheduler}
}

// hostPrograms run on a node as they are.
func hostPrograms() []string {
	return []string{"kubeadm", "kubelet", "kubectl", "containerd", "containerd-shim-runc-v2", "ctr", "runc"}
}

// tools run on a node with libraries that it may not have.
func tools() []string { return []string{"haproxy", "nft"} }

func cniPlugins() []string { return []string{"ptp", "host-local", "loopback", "portmap"} }

// nodePrograms lists the paths that a node cannot do without.
func nodePrograms() []string {
	return slices.Concat(inDir("bin", hostPrograms()), inDir("bin", tools()), inDir("cni", cniPlugins()))
}

func inDir(dir string, names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = dir + "/" + name
	}
	return paths
}

// Base is the payload of a base image, checked.
type Base struct {
	*image.Payload
	Versions Versions
	// Repository is kubeadm's imageRepository for the system images.
	Repository string
	// ProxyModes lists the modes that the kube-proxy image can run, best first.
	ProxyModes   []string
	SystemImages []SystemImage
}

// SystemImage is a container image that goes straight into containerd.
type SystemImage struct {
	Component string
	// Ref is the full name, tag included, that containerd gives it on import.
	Ref string
	Tag string
	// Digest names the manifest, as containerd lists it.
	Digest string
	// ConfigDigest is the image's ID to the kubelet.
	ConfigDigest string
	// File is an OCI archive.
	File       image.File
	MasterOnly bool
}

// Image returns the system image of one of the components named above. Read
// has made sure that each has one, but for those that HasStorage and HasEnforcer ask about.
func (b *Base) Image(component string) SystemImage {
	for _, img := range b.SystemImages {
		if img.Component == component {
			return img
		}
	}
	return SystemImage{}
}

// HasStorage reports whether the base has the images behind the default StorageClass.
func (b *Base) HasStorage() bool {
	return b.Image(LocalPathProvisioner).Ref != "" && b.Image(Busybox).Ref != ""
}

// HasEnforcer reports whether the base has what enforces NetworkPolicy.
func (b *Base) HasEnforcer() bool { return b.Image(NetworkPolicies).Ref != "" }

// Read checks that a payload is a whole base image that this Slipway can install.
func Read(p *image.Payload) (*Base, error) {
	if t := image.TypeOf(p.Labels); t != image.TypeBase {
		return nil, fmt.Errorf("%s is not a base image (its type is %s): name one that `slipway image base` made", p.Name, t)
	}
	version, err := strconv.Atoi(p.Labels[image.LabelFormat])
	if err != nil || version < 1 {
		return nil, fmt.Errorf("base image %s has no valid label %s: make it with `slipway image base`", p.Name, image.LabelFormat)
	}
	if version > format {
		return nil, fmt.Errorf("base image %s has format %d, and this Slipway reads up to %d: upgrade Slipway", p.Name, version, format)
	}

	b := &Base{Payload: p}
	missing := b.readLabels()
	if err := b.readSystemImages(); err != nil {
		return nil, fmt.Errorf("base image %s: %w", p.Name, err)
	}
	if missing = append(missing, b.missingFiles()...); len(missing) > 0 {
		return nil, fmt.Errorf("base image %s lacks %s: make it again with `slipway image base`", p.Name, strings.Join(missing, ", "))
	}
	if err := checkKubernetes(b.Versions.Kubernetes); err != nil {
		return nil, fmt.Errorf("base image %s: %w", p.Name, err)
	}
	return b, nil
}

func (b *Base) readLabels() (missing []string) {
	label := func(name string) string {
		if b.Labels[name] == "" {
			missing = append(missing, "the label "+name)
		}
		return b.Labels[name]
	}
	for _, field := range b.Versions.fields() {
		*field.value = label(image.LabelVersionPrefix + field.key)
	}
	for _, field := range b.Versions.optionalFields() {
		*field.value = b.Labels[image.LabelVersionPrefix+field.key]
	}
	b.Repository = label(labelRepository)
	b.ProxyModes = strings.Split(label(labelProxyModes), ",")
	return missing
}

func (b *Base) readSystemImages() error {
	records, err := image.SystemImagesOf(b.Labels)
	if err != nil {
		return err
	}
	for _, record := range records {
		ref, err := reference.Parse(record.Ref)
		tagged, ok := ref.(reference.NamedTagged)
		if err != nil || !ok {
			return fmt.Errorf("the system image %q needs a name and a tag", record.Ref)
		}
		file, ok := b.File(record.Path)
		if !ok {
			continue
		}
		b.SystemImages = append(b.SystemImages, SystemImage{
			Component: record.Component, Ref: record.Ref, Tag: tagged.Tag(),
			Digest: record.Digest, ConfigDigest: record.ConfigDigest,
			File: file, MasterOnly: record.MasterOnly,
		})
	}
	return nil
}

func (b *Base) missingFiles() (missing []string) {
	for _, path := range nodePrograms() {
		if _, ok := b.File(path); !ok {
			missing = append(missing, path)
		}
	}
	if _, ok := b.File(KeepalivedProgram); b.HasKeepalived() && !ok {
		missing = append(missing, KeepalivedProgram)
	}
	for _, component := range systemComponents() {
		if b.Image(component).Ref == "" {
			missing = append(missing, "the "+component+" image")
		}
	}
	return missing
}
