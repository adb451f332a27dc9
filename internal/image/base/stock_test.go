package base

import (
	"testing"

	"github.com/slipway/slipway/internal/image"
)

func TestOnlyUpstreamsProgramsAreStock(t *testing.T) {
	for path, want := range map[string]bool{
		"bin/kubelet": true, "bin/helm": true, "cni/bridge": true, "tools/haproxy": true, "images/etcd.tar": true,
		"tools/lib/libcrypto.so.3": true, "tools/lib/haproxy/libssl.so.3": true,
		"bin/licence-server": false, "bin/own/kubelet": false, "cni/own": false, "tools/own": false, "tools/lib/libown.so.1": false,
		"images/own.tar": false, "statics/kubelet": false, "docker/dockerd": false, "etc/kubeadm.yml": false,
	} {
		if got := IsStock(image.File{Path: path}); got != want {
			t.Errorf("%s: got %v", path, got)
		}
		if IsStock(image.File{Path: path, Overlaid: true}) {
			t.Errorf("%s is stock although it was laid over the base", path)
		}
	}
}
