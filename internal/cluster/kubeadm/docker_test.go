package kubeadm

import (
	"strings"
	"testing"
)

func TestWithDockerTheAPIServerKeepsWebSocketsFromKubelet(t *testing.T) {
	const off, on = "ExtendWebSocketsToKubelet=false", "ExtendWebSocketsToKubelet=true"
	for _, test := range []struct {
		version     string
		docker      bool
		given, want string
	}{
		{"v1.35.9", true, "", ""},
		{"v1.36.0", true, "", off},
		{"v1.37.2", false, "", ""},
		{"v1.37.2", true, "Other=true", "Other=true " + off},
		{"v1.37.2", true, on, on},
	} {
		s := settings()
		s.KubernetesVersion, s.Docker = test.version, test.docker
		var layers []string
		if test.given != "" {
			layers = append(layers, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer: {extraArgs: [{name: feature-gates, value: "+test.given+"}]}")
		}
		equal(t, test.version+" "+test.given, strings.Join(must(merge(s, layers...)).docs.flag(apiServerArgs, "feature-gates"), " "), test.want)
	}
}
