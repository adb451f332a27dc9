package kubeadm

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
)

// Fixed holds the settings that a running cluster cannot change.
type Fixed struct {
	DNSDomain string `json:"dnsDomain"`
	// EtcdDataDir is empty with an external etcd.
	EtcdDataDir   string `json:"etcdDataDir"`
	EtcdPrefix    string `json:"etcdPrefix"`
	MasterRootDir string `json:"masterRootDir"`
	WorkerRootDir string `json:"workerRootDir"`
	ProxyMode     string `json:"proxyMode"`
	NoDNS         bool   `json:"noDNS"`
	NoProxy       bool   `json:"noProxy"`
}

// Difference is a setting, by the name under which the user knows it, with two values.
type Difference struct{ Name, Was, Now string }

// Fixed returns the values of c.
func (c *Config) Fixed() Fixed {
	prefixes := append([]string{"/registry"}, c.docs.flag(apiServerArgs, "etcd-prefix")...)
	return Fixed{
		EtcdPrefix: prefixes[len(prefixes)-1],
		DNSDomain:  c.DNSDomain(), EtcdDataDir: c.EtcdDataDir(), MasterRootDir: c.KubeletRootDir(true), WorkerRootDir: c.KubeletRootDir(false),
		ProxyMode: string(c.Proxy.Mode), NoDNS: c.Cluster.DNS.Disabled, NoProxy: c.Cluster.Proxy.Disabled,
	}
}

// Against pairs each setting with its value in next.
func (f Fixed) Against(next Fixed) []Difference {
	etcd := func(dataDir string) string {
		if dataDir == "" {
			return "external"
		}
		return "local, in " + dataDir
	}
	return []Difference{
		{"ClusterConfiguration's networking.dnsDomain", f.DNSDomain, next.DNSDomain},
		{"ClusterConfiguration's etcd", etcd(f.EtcdDataDir), etcd(next.EtcdDataDir)},
		{"the API server's etcd-prefix", f.EtcdPrefix, next.EtcdPrefix},
		{"ClusterConfiguration's dns.disabled", strconv.FormatBool(f.NoDNS), strconv.FormatBool(next.NoDNS)},
		{"ClusterConfiguration's proxy.disabled", strconv.FormatBool(f.NoProxy), strconv.FormatBool(next.NoProxy)},
		{"kubelet's root-dir in InitConfiguration", f.MasterRootDir, next.MasterRootDir},
		{"kubelet's root-dir in JoinConfiguration", f.WorkerRootDir, next.WorkerRootDir},
		{"KubeProxyConfiguration's mode", f.ProxyMode, next.ProxyMode},
	}
}

// NodeDigest identifies the settings from which a master's or a worker's own files are made.
func (c *Config) NodeDigest(master bool) string {
	if !master {
		return digestOf(c.docs[kindKubelet], c.docs.list(kindJoin+".nodeRegistration.kubeletExtraArgs"))
	}
	// Certificates are issued apart from these files.
	cluster := overlay(c.docs)
	for _, path := range []string{"apiServer.certSANs", "etcd.local.serverCertSANs", "etcd.local.peerCertSANs", "certificateValidityPeriod", "dns"} {
		cluster.remove(kindCluster + "." + path)
	}
	return digestOf(cluster[kindCluster], c.docs[kindKubelet], c.docs.list(kindInit+".nodeRegistration.kubeletExtraArgs"))
}

// ProxyDigest identifies kube-proxy's settings.
func (c *Config) ProxyDigest() string { return digestOf(c.docs[kindProxy]) }

func digestOf(values ...any) string {
	encoded, _ := json.Marshal(values) // raw documents were decoded from JSON's types
	return fmt.Sprintf("sha256:%x", sha256.Sum256(encoded))
}

// WorkerFile renders a file from which `kubeadm init` makes a worker's kubelet files as `kubeadm
// join` would. Of the control plane's settings, which may be private, it has none.
func (c *Config) WorkerFile(n Node) ([]byte, error) {
	join, err := c.nodeDocument(kindJoin, n)
	if err != nil {
		return nil, err
	}
	docs := object{kindKubelet: c.docs[kindKubelet]}
	docs.set(kindInit+".localAPIEndpoint", n.apiEndpoint())
	docs.set(kindInit+".nodeRegistration", join["nodeRegistration"])
	for _, field := range []string{"kubernetesVersion", "imageRepository", "networking", "featureGates"} {
		if value, found := c.docs.get(kindCluster + "." + field); found {
			docs.set(kindCluster+"."+field, value)
		}
	}
	return docs.stream(kindInit, kindCluster, kindKubelet)
}
