package dialect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	kubernetesName = regexp.MustCompile(`^(oci-)?kubernetes(?:-(docker|crio|containerd))?(-amd64|-arm64)?$`)
	// sealer also writes v1-22-15. What follows the version names the image's own release.
	kubernetesTag = regexp.MustCompile(`^v?(\d+)[.-](\d+)[.-](\d+)(-(?:alpha|beta|rc)\.\d+)?(?:$|[-_.])`)
	otherDistro   = regexp.MustCompile(`(?:^|[-_.])(k3s|k0s)`)
	podNetwork    = regexp.MustCompile(`(^|-)(calico|tigera|cilium|flannel|canal|antrea|weave|weave-net|kube-ovn|kube-router|hybridnet)(-operator|-cni|-amd64|-arm64)?$`)
)

const bringsPodNetwork = "%.200s brings the pod network, so Slipway's own is off (cni: none)"

// splitImage returns the last part of an image's name, and its tag.
func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name, tag
}

func (t *translator) readImages(spec *object) {
	images, refusals := list(spec.line), len(t.Refusals)
	for i, image := range spec.scalars("image") {
		ours := t.readImage(image, fmt.Sprintf("spec.image[%d]", i))
		_, repeated := t.images[image.Value]
		if repeated || ours == t.base && slices.ContainsFunc(images.Content, func(n *yaml.Node) bool { return n.Value == ours }) {
			t.notice(image.Line, "spec.image", "%.200s is listed again, and is applied once", ours)
		} else {
			images.Content = append(images.Content, text(ours, image.Line))
		}
		t.images[image.Value] = ours
	}
	put(t.spec, "image", images)
	if len(images.Content) == 0 || len(t.Refusals) > refusals {
		return
	}
	images.Line = images.Content[0].Line
	if t.base == "" {
		t.notice(images.Line, "spec.image", "names no Kubernetes image that Slipway knows, and it cannot install one built for %s: "+
			"list kubernetes:vX.Y.Z first, and build the applications with `slipway image build`", t.from)
		return
	}
	t.choosePodNetwork(images)
}

// readImage returns our name for an image.
func (t *translator) readImage(image *yaml.Node, path string) string {
	name, tag := splitImage(image.Value)
	flavour := kubernetesName.FindStringSubmatch(name)
	distro := ""
	if match := otherDistro.FindStringSubmatch(tag); match != nil && flavour != nil {
		distro = match[1]
	} else if short := strings.TrimSuffix(strings.TrimSuffix(name, "-amd64"), "-arm64"); short == "k3s" || short == "k0s" {
		distro = short
	}
	if distro != "" {
		t.refuse(image.Line, path, "%.200s is %s, and Slipway installs only Kubernetes with kubeadm; name kubernetes:vX.Y.Z in its place, for a new cluster", image.Value, distro)
		return image.Value
	}
	if flavour == nil {
		return image.Value
	}
	version := kubernetesTag.FindStringSubmatch(tag)
	if version == nil {
		t.refuse(image.Line, path, "%.200s does not say which version of Kubernetes it is; write all three numbers, as in kubernetes:v1.34.3", image.Value)
		return image.Value
	}
	ours := fmt.Sprintf("kubernetes:v%s.%s.%s%s", version[1], version[2], version[3], version[4])
	if t.base != "" && t.base != ours {
		t.refuse(image.Line, path, "a cluster has one Kubernetes image, and %s comes before this one; keep the version that you want", t.base)
		return image.Value
	}
	t.base = ours
	t.noticeOnce(image.Line, path, "Slipway's own base image %s takes the place of %s's %.200s", ours, t.from, image.Value)
	switch flavour[2] {
	case "docker":
		t.notice(image.Line, path, "the nodes run containerd, not Docker; for Docker, convert the file and set spec.containerRuntime.type")
	case "crio":
		t.notice(image.Line, path, "the nodes run containerd, not CRI-O")
	}
	return ours
}

// choosePodNetwork leaves the pod network to an image that brings one, since two would fight.
func (t *translator) choosePodNetwork(images *yaml.Node) {
	for _, image := range images.Content {
		if name, _ := splitImage(image.Value); podNetwork.MatchString(name) {
			put(t.spec, "network.cni", text("none", image.Line))
			t.notice(image.Line, "spec.image", bringsPodNetwork, image.Value)
			return
		}
	}
	why := "no image is known to bring one"
	if t.from == Sealer {
		why = "its base image has no Calico"
	}
	t.notice(images.Line, "spec.image", "Slipway's own pod network is used, as %s. It has no NetworkPolicy; for another, convert the file and set spec.network.cni to none", why)
}
