// Package base makes and reads base images.
package base

import (
	"context"
	"errors"

	"github.com/slipway/slipway/internal/image"
)

// ToolsDir is where the files under tools/ belong on a node.
const ToolsDir = "/opt/slipway/tools"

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

// Versions holds the version of each component.
type Versions struct {
	Kubernetes, Etcd, CoreDNS, Pause, Containerd, Runc, CNI, HAProxy string
}

// Base is the payload of a base image, checked.
type Base struct {
	*image.Payload
	Versions     Versions
	Repository   string
	ProxyModes   []string
	SystemImages []SystemImage
}

// SystemImage is a container image that goes straight into containerd.
type SystemImage struct {
	Component, Ref, Tag  string
	Digest, ConfigDigest string
	File                 image.File
	MasterOnly           bool
}

// Read checks that a payload is a base image.
func Read(p *image.Payload) (*Base, error) { return nil, errors.ErrUnsupported }

// Image returns the system image of a component.
func (b *Base) Image(component string) SystemImage { return SystemImage{} }

// Options adjusts FromDir.
type Options struct {
	Name     string
	Progress func(step string, done, total int64)
}

// FromDir makes a base image from a folder of programs.
func FromDir(ctx context.Context, store *image.Store, dir string, opts Options) (image.Summary, error) {
	return image.Summary{}, errors.ErrUnsupported
}
