package plan_test

import (
	"fmt"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestEveryPortIsCheckedWhereverItIsMoved(t *testing.T) {
	const kubelet, proxy = "---\n{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, %s}\n", "---\n{apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration, %s}\n"
	cluster := func(settings string) string { return fake.Kubeadm("ClusterConfiguration", settings) }
	metrics := cluster("etcd: {local: {extraArgs: [{name: listen-metrics-urls, value: 'http://127.0.0.1:9001,http://[::1]:9002'}]}}")
	w := fake.New(t)
	for _, test := range []struct {
		spec, documents string
		port            uint16
		want            string
	}{
		{"", "", 2381, "port 2381 is taken by httpd, and etcd needs it"},
		{"", metrics, 2381, ""},
		{"", metrics, 9002, "etcd needs it"},
		{"", cluster("scheduler: {extraArgs: [{name: secure-port, value: '9001'}]}"), 9001, "kube-scheduler needs it"},
		{"", cluster("controllerManager: {extraArgs: [{name: secure-port, value: '9001'}]}"), 10257, ""},
		{"", cluster("proxy: {disabled: true}"), 10256, ""},
		{"", fmt.Sprintf(kubelet, "healthzPort: 0"), 10248, ""},
		{"", fmt.Sprintf(kubelet, "readOnlyPort: 9001"), 9001, "kubelet needs it"},
		{"", fake.Kubeadm("InitConfiguration", "nodeRegistration: {kubeletExtraArgs: [{name: healthz-port, value: '9001'}]}"), 9001, "kubelet needs it"},
		{"", fmt.Sprintf(proxy, "metricsBindAddress: '0.0.0.0:9001'"), 9001, "kube-proxy needs it"},
		{"", fmt.Sprintf(proxy, "metricsBindAddress: '::1'"), 10249, "kube-proxy needs it"},
		{"", fmt.Sprintf(kubelet, "healthzPort: 10259"), 22, "kubelet and kube-scheduler would both listen on port 10259"},
		{`containerRuntime: {config: "metrics.address = '127.0.0.1:9001'"}, `, "", 9001, "containerd needs it"},
	} {
		c := w.Bare(test.spec+fake.TwoHosts, test.documents)
		c.Leader.Facts.Listening, c.Leader.Facts.Sockets = []uint16{test.port}, []facts.Socket{{Port: test.port, Program: "httpd"}}
		fake.WantError(t, fmt.Sprint(test.port, test.documents), c.Refusal(), test.want)
	}
}

func TestARunningNodesPortMayBeHeldOnlyByTheCluster(t *testing.T) {
	w := fake.New(t)
	for holder, want := range map[string]string{"kube-controller": "", "": "", "httpd": "port 10257 is taken by httpd"} {
		c := w.Running(fake.TwoHosts, "")
		c.Leader.Facts.Listening, c.Leader.Facts.Sockets = []uint16{10257}, []facts.Socket{{Port: 10257, Program: holder}}
		fake.WantError(t, holder, c.Refusal(), want)
	}
}

func TestTheTunnelsPortMattersOnlyWithATunnel(t *testing.T) {
	w := fake.New(t)
	for network, want := range map[string]string{"": "", "network: {encapsulation: vxlan},": "port 8472/udp is taken"} {
		c := w.Bare(network+fake.TwoHosts, "")
		for _, node := range c.Nodes {
			node.Facts.Modules["vxlan"], node.Facts.Sockets = true, []facts.Socket{{UDP: true, Port: 8472}}
		}
		fake.WantError(t, network, c.Refusal(), want)
	}
}
