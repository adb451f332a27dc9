package kubeadm

import (
	"maps"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func addresses(texts ...string) []netip.Addr {
	var list []netip.Addr
	for _, text := range texts {
		list = append(list, netip.MustParseAddr(text))
	}
	return list
}

func TestIPv6FirstBehindABalancer(t *testing.T) {
	s := settings()
	s.PodSubnet, s.ServiceSubnet = "fd00:1::/56,100.64.0.0/14", "fd00:2::/112,10.96.0.0/22"
	s.Endpoint, s.AuditPolicy = "[2001:db8::5]:6443", "/etc/audit.yaml"
	c := must(merge(s, clusterDoc+"controlPlaneEndpoint: '2001:db8::5'"))
	node := Node{Name: "m2", Addresses: addresses("2001:db8::10", "192.0.2.10")}
	golden(t, "init-ipv6", must(c.InitFile(node)))

	files := must(must(pki.NewAuthority(c.Authority())).IssueMaster(c.Master(node.Name, node.Addresses), nil))
	cert := must(certutil.ParseCertsPEM(files["pki/apiserver.crt"]))[0]
	for _, name := range []string{"2001:db8::10", "192.0.2.10", "2001:db8::5", "fd00:2::1"} {
		if err := cert.VerifyHostname(name); err != nil {
			t.Error(err)
		}
	}
	const own = "https://[2001:db8::10]:6443"
	for name, want := range map[string]string{
		"kubelet.conf": own, "controller-manager.conf": own, "scheduler.conf": own, "admin.conf": "https://[2001:db8::5]:6443",
	} {
		equal(t, name, must(clientcmd.RESTConfigFromKubeConfig(files[name])).Host, want)
	}

	s.PodSubnet = "fd00::/40,100.64.0.0/14"
	if _, err := Merge(s); err == nil || !strings.Contains(err.Error(), "/48 or smaller") {
		t.Errorf("a pod subnet of 2^24 nodes: %v", err)
	}
}

func TestExternalEtcd(t *testing.T) {
	plain := must(Merge(settings()))
	equal(t, "by default", plain.ExternalEtcd(), nil)
	equal(t, "data by default", plain.EtcdDataDir(), "/var/lib/etcd")

	const external = clusterDoc + `
etcd:
  external:
    endpoints: ["https://192.0.2.5:2379"]
    caFile: /etc/kubernetes/pki/etcd/ca.crt
    certFile: /etc/client.crt
    keyFile: /etc/client.key
`
	c := must(merge(settings(), clusterDoc+"etcd: {local: {dataDir: /data}}", external))
	equal(t, "endpoints", c.ExternalEtcd().Endpoints, []string{"https://192.0.2.5:2379"})
	equal(t, "local", c.Cluster.Etcd.Local, nil)
	equal(t, "data", c.EtcdDataDir(), "")

	made, spec := must(pki.NewAuthority(c.Authority())), c.Master("m", addresses("192.0.2.10"))
	onMaster := pki.Files{"pki/etcd/ca.crt": []byte("theirs"), "pki/apiserver-etcd-client.crt": []byte("theirs")}
	maps.Copy(onMaster, made.Files())
	loaded := must(c.LoadAuthority(onMaster))
	written := must(loaded.IssueMaster(spec, onMaster))
	maps.Copy(written, loaded.Files())
	for path := range written {
		if strings.Contains(path, "etcd") {
			t.Errorf("%s would be written", path)
		}
	}
	equal(t, "shared files", loaded.Files(), made.Files())
	maps.Copy(onMaster, written)
	equal(t, "stale", loaded.StaleMaster(spec, onMaster), nil)

	if _, err := loaded.IssueMaster(plain.Master("m", addresses("192.0.2.10")), onMaster); err == nil {
		t.Error("etcd's certificates were issued without its CA")
	}
	flag := "apiServer: {extraArgs: [{name: etcd-keyfile, value: /etc/kubernetes/pki/apiserver-etcd-client.key}]}"
	if _, err := merge(settings(), external+flag); err == nil || !strings.Contains(err.Error(), "etcd.external.keyFile") {
		t.Errorf("a flag that contradicts etcd.external: %v", err)
	}
}

func TestKubeletAndProxyChoices(t *testing.T) {
	c := must(merge(settings(), proxyDoc+"mode: nftables"+next+initDoc+
		"nodeRegistration: {kubeletExtraArgs: [{name: root_dir, value: /data/kubelet/}, {name: max-pods, value: 50}]}"))
	equal(t, "mode from a layer", string(c.Proxy.Mode), "nftables")
	equal(t, "first", c.KubeletRootDir(true), "/data/kubelet")
	equal(t, "others", c.KubeletRootDir(false), "/var/lib/kubelet")
}
