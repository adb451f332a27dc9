package kubeadm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

const (
	pkiDir = pki.Dir + "/pki"

	apiServerArgs  = kindCluster + ".apiServer.extraArgs"
	controllerArgs = kindCluster + ".controllerManager.extraArgs"
	schedulerArgs  = kindCluster + ".scheduler.extraArgs"
	etcdArgs       = kindCluster + ".etcd.local.extraArgs"
)

// rule guards a field, or one flag in the argument list at path, whose value Slipway must own.
type rule struct {
	path, flag string
	reason     string
	// accepts holds the values that agree with ours. A field may also be empty.
	accepts []string
	// canonical, if set, evens out the spellings of one value.
	canonical func(string) string
}

func ownField(path, reason string, accepts ...string) rule {
	return rule{path: path, reason: reason, accepts: accepts}
}

func ownFlag(path, flag, reason string, accepts ...string) rule {
	return rule{path: path, flag: flag, reason: reason, accepts: accepts}
}

func (r rule) by(canonical func(string) string) rule {
	r.canonical = canonical
	return r
}

// ownKubeletFlag guards a kubelet flag on the first master and on all other nodes.
func ownKubeletFlag(r rule) []rule {
	first, others := r, r
	first.path, others.path = kindInit+".nodeRegistration.kubeletExtraArgs", kindJoin+".nodeRegistration.kubeletExtraArgs"
	return []rule{first, others}
}

// Why Slipway owns a value, and what to do instead.
const (
	whyAddress  = "Slipway sets each node's own address, from spec.hosts"
	whyName     = "Slipway names each node after its host"
	whyPort     = "another API port on the nodes is not supported yet; spec.api.port sets the one that containers publish"
	whyPKI      = "Slipway makes the certificates and kubeconfigs and keeps them in " + pki.Dir
	whyRuntime  = "Slipway installs and configures containerd, or the runtime that spec.containerRuntime.type names"
	whyImages   = "the base image holds the system images; choose another in spec.image"
	whyJoin     = "Slipway joins nodes itself, with short-lived tokens and a verified CA"
	whyPodCIDR  = "Slipway gives each node its pod CIDR, from spec.network.podSubnet"
	whyTaints   = "Slipway creates each Node before its kubelet registers; use spec.hosts[].taints"
	whyPerNode  = "one value cannot serve all nodes"
	whyStatic   = "kubeadm writes the control plane's manifests to one fixed folder"
	whyRotation = "kubeadm always turns certificate rotation on"
	whyRegister = "Slipway waits for each kubelet to register"
	whyDomain   = "the DNS domain is set in networking.dnsDomain of ClusterConfiguration"
	whyEtcd     = "kubeadm gives each etcd member its own name and addresses"
)

// fixedRules guard the values that are the same in every cluster.
func fixedRules() []rule {
	port := strconv.Itoa(pki.APIPort)
	manifests := pki.Dir + "/manifests"
	rules := []rule{
		ownField(kindInit+".bootstrapTokens", whyJoin),
		ownField(kindJoin+".discovery", whyJoin),
		ownField(kindJoin+".caCertPath", whyPKI, pkiDir+"/ca.crt"),

		ownField(kindCluster+".certificatesDir", whyPKI, pkiDir).by(trimSlash),
		ownField(kindCluster+".featureGates.PublicKeysECDSA", "this gate would overrule the key type; use encryptionAlgorithm in a v1beta4 document"),

		ownField(kindKubelet+".staticPodPath", whyStatic, manifests).by(trimSlash),
		ownField(kindKubelet+".cgroupDriver", whyRuntime, "systemd"),
		ownField(kindKubelet+".authentication.x509.clientCAFile", whyPKI, pkiDir+"/ca.crt"),
		ownField(kindKubelet+".rotateCertificates", whyRotation, "true"),
		ownField(kindKubelet+".registerNode", whyRegister, "true"),
		ownField(kindKubelet+".registerWithTaints", whyTaints),
		ownField(kindKubelet+".podCIDR", whyPodCIDR),
		ownField(kindKubelet+".providerID", whyPerNode),

		ownField(kindProxy+".hostnameOverride", whyName),
		ownField(kindProxy+".clientConnection.kubeconfig", "kubeadm mounts kube-proxy's kubeconfig in one fixed place", "/var/lib/kube-proxy/kubeconfig.conf"),

		ownFlag(apiServerArgs, "advertise-address", whyAddress),
		ownFlag(apiServerArgs, "bind-address", "the API server must answer on each master's own address and on loopback", "0.0.0.0", "::"),
		ownFlag(apiServerArgs, "secure-port", whyPort, port),
		ownFlag(apiServerArgs, "etcd-servers", "each API server uses the etcd member on its own master, or those in etcd.external"),
		ownFlag(apiServerArgs, "enable-bootstrap-token-auth", whyJoin, "true"),
		ownFlag(apiServerArgs, "anonymous-auth", "the health probes connect anonymously, and by default nothing else can", "true"),
		ownFlag(controllerArgs, "allocate-node-cidrs", whyPodCIDR, "false"),
		ownFlag(controllerArgs, "kubeconfig", whyPKI, pki.Dir+"/controller-manager.conf"),
		ownFlag(schedulerArgs, "kubeconfig", whyPKI, pki.Dir+"/scheduler.conf"),
		ownFlag(etcdArgs, "data-dir", "kubeadm mounts the folder that etcd.local.dataDir names; use that field"),
		ownFlag(etcdArgs, "force-new-cluster", "each master would leave the others; use `slipway restore`", "false"),
		ownFlag(etcdArgs, "listen-client-urls", whyEtcd, "https://0.0.0.0:2379", "https://[::]:2379"),
		ownFlag(etcdArgs, "listen-peer-urls", whyEtcd, "https://0.0.0.0:2380", "https://[::]:2380"),
	}
	for _, flag := range []string{"name", "advertise-client-urls", "initial-advertise-peer-urls", "initial-cluster", "initial-cluster-state"} {
		rules = append(rules, ownFlag(etcdArgs, flag, whyEtcd))
	}
	for _, kind := range []string{kindInit, kindJoin} {
		rules = append(rules,
			ownField(kind+".dryRun", "kubeadm would change nothing; use slipway apply --dry-run", "false"),
			ownField(kind+".skipPhases", "Slipway chooses the phases; to leave out an add-on, set dns.disabled or proxy.disabled in ClusterConfiguration"),
			ownField(kind+".patches", "Slipway writes kubeadm's patches itself; use extraArgs, extraEnvs, extraVolumes or KubeletConfiguration"),
			ownField(kind+".nodeRegistration.name", whyName),
		)
	}
	for _, master := range []string{kindInit, kindJoin + ".controlPlane"} {
		rules = append(rules,
			ownField(master+".localAPIEndpoint.advertiseAddress", whyAddress),
			ownField(master+".localAPIEndpoint.bindPort", whyPort, port, "0"),
			ownField(master+".certificateKey", "Slipway copies the CAs to each master itself"),
		)
	}
	for _, r := range []rule{
		{flag: "node-ip", reason: whyAddress},
		{flag: "hostname-override", reason: whyName},
		{flag: "register-with-taints", reason: whyTaints},
		{flag: "register-node", reason: whyRegister, accepts: []string{"true"}},
		{flag: "provider-id", reason: whyPerNode},
		{flag: "pod-cidr", reason: whyPodCIDR},
		{flag: "pod-infra-container-image", reason: whyImages},
		{flag: "pod-manifest-path", reason: whyStatic, accepts: []string{manifests}, canonical: trimSlash},
		{flag: "cgroup-driver", reason: whyRuntime, accepts: []string{"systemd"}},
		{flag: "rotate-certificates", reason: whyRotation, accepts: []string{"true"}},
		{flag: "client-ca-file", reason: whyPKI, accepts: []string{pkiDir + "/ca.crt"}},
		{flag: "kubeconfig", reason: whyPKI, accepts: []string{pki.Dir + "/kubelet.conf"}},
		{flag: "bootstrap-kubeconfig", reason: whyJoin, accepts: []string{pki.Dir + "/bootstrap-kubelet.conf"}},
		{flag: "config", reason: "kubeadm writes the kubelet's file from KubeletConfiguration", accepts: []string{"/var/lib/kubelet/config.yaml"}},
	} {
		rules = append(rules, ownKubeletFlag(r)...)
	}
	return slices.Concat(rules, certificateRules(), socketRules(containerdSocket, dockerSocket))
}

// certificateRules keep the control plane's flags on the files that the pki package makes.
func certificateRules() []rule {
	var rules []rule
	for path, files := range map[string]map[string]string{
		apiServerArgs: {
			"client-ca-file": "ca.crt", "tls-cert-file": "apiserver.crt", "tls-private-key-file": "apiserver.key",
			"kubelet-client-certificate": "apiserver-kubelet-client.crt", "kubelet-client-key": "apiserver-kubelet-client.key",
			"etcd-cafile": "etcd/ca.crt", "etcd-certfile": "apiserver-etcd-client.crt", "etcd-keyfile": "apiserver-etcd-client.key",
		},
		controllerArgs: {"cluster-signing-cert-file": "ca.crt", "cluster-signing-key-file": "ca.key"},
		etcdArgs: {
			"trusted-ca-file": "etcd/ca.crt", "cert-file": "etcd/server.crt", "key-file": "etcd/server.key",
			"peer-trusted-ca-file": "etcd/ca.crt", "peer-cert-file": "etcd/peer.crt", "peer-key-file": "etcd/peer.key",
		},
	} {
		for flag, file := range files {
			rules = append(rules, ownFlag(path, flag, whyPKI, pkiDir+"/"+file))
		}
	}
	return rules
}

// rules guard the values that come from s. A rule accepts "" when s does not say.
func (s Settings) rules() []rule {
	const (
		whyPods     = "the pod subnet is set in spec.network.podSubnet"
		whyServices = "the service subnet is set in spec.network.serviceSubnet"
	)
	dnsRepository := s.ImageRepository
	if dnsRepository == v1beta4.DefaultImageRepository {
		dnsRepository += "/coredns"
	}
	validity := ""
	if s.CertificateValidity != 0 {
		validity = s.CertificateValidity.String()
	}
	rules := []rule{
		ownField(kindCluster+".clusterName", "the cluster's name is set in metadata.name", s.ClusterName),
		ownField(kindCluster+".controlPlaneEndpoint", "an outside balancer is set in spec.api.endpoint, and other names in spec.api.certSANs", s.Endpoint).by(canonicalEndpoint),
		ownField(kindCluster+".certificateValidityPeriod", "the life of certificates is set in spec.pki.validity", validity).by(canonicalDuration),
		ownField(kindCluster+".kubernetesVersion", "the base image decides the version; choose another in spec.image", s.KubernetesVersion).by(canonicalVersion),
		ownField(kindCluster+".imageRepository", whyImages, s.ImageRepository),
		ownField(kindCluster+".etcd.local.imageRepository", whyImages, s.ImageRepository),
		ownField(kindCluster+".etcd.local.imageTag", whyImages, s.EtcdTag),
		ownField(kindCluster+".dns.imageRepository", whyImages, dnsRepository),
		ownField(kindCluster+".dns.imageTag", whyImages, s.CoreDNSTag),
		ownField(kindCluster+".networking.podSubnet", whyPods, s.PodSubnet).by(canonicalSubnets),
		ownField(kindProxy+".clusterCIDR", whyPods, s.PodSubnet).by(canonicalSubnets),
		ownFlag(controllerArgs, "cluster-cidr", whyPods, s.PodSubnet).by(canonicalSubnets),
		ownField(kindCluster+".networking.serviceSubnet", whyServices, s.ServiceSubnet).by(canonicalSubnets),
		ownFlag(apiServerArgs, "service-cluster-ip-range", whyServices, s.ServiceSubnet).by(canonicalSubnets),
		ownFlag(controllerArgs, "service-cluster-ip-range", whyServices, s.ServiceSubnet).by(canonicalSubnets),
	}
	if s.SharedKernel {
		rules = append(rules, ownField(kindProxy+".conntrack.maxPerCore", "container nodes share their host's kernel, whose limits they must not change", "0"))
	}
	return append(rules, socketRules(CRISocket(s.Docker))...)
}

func domainRules(domain string) []rule {
	return append(ownKubeletFlag(rule{flag: "cluster-domain", reason: whyDomain, accepts: []string{domain}}),
		ownField(kindKubelet+".clusterDomain", whyDomain, domain))
}

// violations returns a problem for each rule that docs break. It never repeats the value that it
// found, which may be a secret.
func violations(docs object, lines map[string]int, rules []rule) []Problem {
	var problems []Problem
	for _, r := range rules {
		path, values := r.path, docs.flag(r.path, r.flag)
		if r.flag != "" {
			path += "." + r.flag
		} else if value, ok := docs.get(path); ok && !isEmpty(value) {
			values = []string{fmt.Sprint(value)}
		}
		if !slices.ContainsFunc(values, r.refuses) {
			continue
		}
		cure := "remove it"
		if len(r.accepts) > 0 && r.accepts[0] != "" {
			cure = "remove it or make it " + r.accepts[0]
		}
		problems = append(problems, Problem{Line: lines[path], Path: path, Message: cure + ": " + r.reason})
	}
	return problems
}

func (r rule) refuses(value string) bool {
	return !slices.ContainsFunc(r.accepts, func(ours string) bool {
		return value == ours || r.canonical != nil && r.canonical(value) == r.canonical(ours)
	})
}

// isEmpty reports whether kubeadm would read a value as not set.
func isEmpty(value any) bool {
	switch v := value.(type) {
	case object:
		for _, member := range v {
			if !isEmpty(member) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == ""
}

func trimSlash(path string) string { return strings.TrimSuffix(path, "/") }

func canonicalEndpoint(endpoint string) string {
	return strings.ToLower(strings.Trim(strings.TrimSuffix(endpoint, ":"+strconv.Itoa(pki.APIPort)), "[]"))
}

func canonicalDuration(text string) string { return duration(text).String() }

func canonicalVersion(version string) string { return "v" + strings.TrimPrefix(version, "v") }
