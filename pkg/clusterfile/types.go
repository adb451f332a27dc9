package clusterfile

import (
	"net/netip"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// The comments in this file are also the descriptions in the JSON Schema and the manual, so
// they speak to the author of a Clusterfile, and end with any "Default: ". A field's "form" tag lists what the
// loader and the schema need to know besides its type. After a change, run `go generate`.
//
//	required   it must be present
//	single     one value may stand for a list of one
//	secret     it is never written out or quoted in a message
//	block      it is text of several lines
//	switch     it turns something on by being there, even as {}

// Clusterfile describes one Kubernetes cluster.
type Clusterfile struct {
	// APIVersion is the version of the format: slipway/v1.
	APIVersion string `yaml:"apiVersion" form:"required"`
	// Kind is the kind of the document: Cluster.
	Kind string `yaml:"kind" form:"required"`
	// Metadata identifies the cluster.
	Metadata Metadata `yaml:"metadata"`
	// Spec says what the cluster is made of.
	Spec Spec `yaml:"spec" form:"required"`

	// Configs and Plugins are the file's documents of those kinds, in its order.
	Configs []Config
	Plugins []Plugin

	overrides     kubeadm.Overrides
	overridesYAML []byte
	notices       []Problem
	revision      string
}

// Metadata identifies a cluster.
type Metadata struct {
	// Name is the cluster's name: lower-case letters, digits and dashes. It is required, unless
	// --cluster gives or overrides it.
	Name string `yaml:"name"`
}

// Spec says what a cluster is made of.
type Spec struct {
	// Image lists the cluster images, each once: one base image, such as kubernetes:v1.37.2, then any
	// patches and applications. Without a base, a cluster keeps the one that it has, and a new cluster gets
	// the newest in the image store, or else the default release.
	Image []string `yaml:"image" form:"single"`
	// Env lists variables for the images' commands, templates and hooks, as NAME=value, split at the
	// first =. Of two with one name, the last wins. They are recorded, so secrets belong in secretEnv.
	Env Env `yaml:"env"`
	// SecretEnv lists variables whose values come from your environment or from files, and stay out of
	// the record and the logs. A value must not be empty.
	SecretEnv []Secret `yaml:"secretEnv"`
	// Command lists shell lines that replace the CMD of the first application image.
	Command []string `yaml:"command" form:"single"`
	// Files lists files and folders to copy to the nodes.
	Files []File `yaml:"files"`
	// ClusterRegistry says where nodes pull the applications' container images from.
	ClusterRegistry ClusterRegistry `yaml:"clusterRegistry"`
	// Storage is local for a default StorageClass on the nodes' own disks, or none.
	// Default: local, if the base has the provisioner.
	Storage Storage `yaml:"storage"`
	// Addons turns on an ingress controller, a load balancer and metrics for autoscalers.
	Addons Addons `yaml:"addons"`
	// Backup schedules the masters' snapshots of etcd, and says for whom backups are encrypted.
	Backup Backup `yaml:"backup"`
	// SSH says how to log in to the hosts listed under ips.
	SSH SSH `yaml:"ssh"`
	// Network sets the pod and service networks.
	Network Network `yaml:"network"`
	// API says how the Kubernetes API is reached.
	API API `yaml:"api"`
	// PKI sets the lifetime of certificates.
	PKI PKI `yaml:"pki"`
	// Profile is cis for hardening that can break ordinary workloads, such as Pod Security's level restricted.
	Profile Profile `yaml:"profile"`
	// Engine holds the settings of the container engine that runs container nodes.
	Engine Engine `yaml:"engine"`
	// Firewall says what to do about firewalld and ufw on the hosts: keep them as
	// they are, or open the cluster's ports until reset. Default: keep.
	Firewall Firewall `yaml:"firewall"`
	// Swap says what to do about the hosts' swap: off or keep. Default: off.
	Swap Swap `yaml:"swap"`
	// Sysctls are kernel settings for the nodes, as vm.max_map_count: 262144 or vm/max_map_count:
	// 262144. Forwarding cannot be turned off.
	Sysctls map[string]string `yaml:"sysctls"`
	// KernelModules are loaded on the nodes, besides those that Kubernetes needs.
	KernelModules []string `yaml:"kernelModules"`
	// DisableChecksumOffload turns transmit checksum offload off, for network
	// cards that corrupt tunnelled packets.
	DisableChecksumOffload bool `yaml:"disableChecksumOffload"`
	// HostAliases are entries for /etc/hosts on every node.
	HostAliases []HostAlias `yaml:"hostAliases"`
	// SkipChecks waives checks of Preflight.
	SkipChecks []string `yaml:"skipChecks"`
	// ContainerRuntime chooses the container runtime on the nodes, and holds its settings.
	ContainerRuntime ContainerRuntime `yaml:"containerRuntime"`
	// Registries says how the nodes reach image registries.
	Registries []Registry `yaml:"registries"`
	// Hosts lists the nodes, in groups that each have one of ips, container and local. At least one node must
	// be a master. An even number of masters gets a warning, as it survives no more failures than one
	// fewer.
	Hosts []HostGroup `yaml:"hosts" form:"required"`
}

// SSH says how to log in to a host.
type SSH struct {
	// User is the login name. Default: the one in ~/.ssh/config, or root.
	User string `yaml:"user"`
	// Port is the SSH port of addresses that name none. Default: the one in
	// ~/.ssh/config, or 22.
	Port uint16 `yaml:"port"`
	// PK is the path of a private key, relative to the Clusterfile.
	PK string `yaml:"pk"`
	// PKData is the text of a private key, to use instead of pk.
	PKData string `yaml:"pkData" form:"secret"`
	// PKPasswd is the passphrase of the private key.
	PKPasswd string `yaml:"pkPasswd" form:"secret"`
	// Passwd is the login password. Give at most one of passwd, passwdEnv and passwdFile.
	Passwd string `yaml:"passwd" form:"secret"`
	// PasswdEnv names the environment variable that holds the login password.
	PasswdEnv string `yaml:"passwdEnv"`
	// PasswdFile is the path of a file that holds the login password, relative to the Clusterfile.
	PasswdFile string `yaml:"passwdFile"`
	// SudoPasswd is the password for sudo. Give at most one of sudoPasswd,
	// sudoPasswdEnv and sudoPasswdFile.
	SudoPasswd string `yaml:"sudoPasswd" form:"secret"`
	// SudoPasswdEnv names the environment variable that holds the password for sudo.
	SudoPasswdEnv string `yaml:"sudoPasswdEnv"`
	// SudoPasswdFile is the path of a file that holds the password for sudo, relative to the Clusterfile.
	SudoPasswdFile string `yaml:"sudoPasswdFile"`
	// HostKeys pins the keys that the hosts may show, as SHA256: fingerprints or public key lines.
	HostKeys []string `yaml:"hostKeys" form:"single"`
	// StrictHostKeys refuses a host or bastion whose key is neither pinned nor already known. A group
	// cannot turn it off.
	StrictHostKeys bool `yaml:"strictHostKeys"`
	// Bastion lists the hosts to go through, first hop first, each as
	// [user@]host[:port] or with fields. In a group, [] drops those of spec.ssh.
	Bastion []Bastion `yaml:"bastion" form:"single"`
}

// Bastion is an SSH host on the way to others. It takes no login from them.
type Bastion struct {
	// Host is the bastion's address or name. A user@ before it and a :port after
	// it are read as user and port.
	Host string `yaml:"host" form:"required"`
	// User is the login name.
	User string `yaml:"user"`
	// Port is the SSH port.
	Port uint16 `yaml:"port"`
	// PK is the path of a private key, relative to the Clusterfile.
	PK string `yaml:"pk"`
	// PKPasswd is the passphrase of the private key.
	PKPasswd string `yaml:"pkPasswd" form:"secret"`
	// Passwd is the login password. Give at most one of passwd, passwdEnv and passwdFile.
	Passwd string `yaml:"passwd" form:"secret"`
	// PasswdEnv names the environment variable that holds the login password.
	PasswdEnv string `yaml:"passwdEnv"`
	// PasswdFile is the path of a file that holds the login password, relative to the Clusterfile.
	PasswdFile string `yaml:"passwdFile"`
	// HostKeys pins the keys that the bastion may show, as SHA256: fingerprints or public key lines.
	HostKeys []string `yaml:"hostKeys" form:"single"`
}

// HostAlias is a line of /etc/hosts.
type HostAlias struct {
	// IP is the address that the names lead to.
	IP netip.Addr `yaml:"ip" form:"required"`
	// Hostnames lists the names for that address.
	Hostnames []string `yaml:"hostnames" form:"required,single"`
}

// ContainerRuntime holds the settings of the container runtime on the nodes.
type ContainerRuntime struct {
	// Type is containerd, or docker for Docker Engine with cri-dockerd. Default: containerd.
	Type RuntimeType `yaml:"type"`
	// DockerArgs are further arguments for dockerd, one in each entry. Only with the type docker.
	DockerArgs []string `yaml:"dockerArgs"`
	// DataRoot is the folder for images and containers, and for nothing else; system folders are
	// refused. Default: /var/lib/containerd, or for docker /var/lib/docker.
	DataRoot string `yaml:"dataRoot"`
	// SandboxImage is the pause image of pods. Default: the one in the base image.
	SandboxImage string `yaml:"sandboxImage"`
	// Config is TOML text that is laid over containerd's settings, without root or logins. Only with
	// the type containerd.
	Config string `yaml:"config"`
}

// Registry says how the nodes reach an image registry.
type Registry struct {
	// Host is the registry as image names spell it: name or name:port.
	Host string `yaml:"host" form:"required"`
	// IP is an address for the name, which goes into /etc/hosts on every node.
	IP netip.Addr `yaml:"ip"`
	// PlainHTTP pulls over HTTP.
	PlainHTTP bool `yaml:"plainHTTP"`
	// SkipVerify accepts any TLS certificate.
	SkipVerify bool `yaml:"skipVerify"`
	// CA is the PEM text of the certificates to trust.
	CA string `yaml:"ca"`
	// Mirrors lists URLs to try first, in order, without a login.
	Mirrors []string `yaml:"mirrors" form:"single"`
	// Username is the login name.
	Username string `yaml:"username"`
	// Password is the login password. Give at most one of password, passwordEnv and passwordFile.
	Password string `yaml:"password" form:"secret"`
	// PasswordEnv names the environment variable that holds the password.
	PasswordEnv string `yaml:"passwordEnv"`
	// PasswordFile is the path of a file that holds the password, relative to the Clusterfile.
	PasswordFile string `yaml:"passwordFile"`
}

// Network sets the pod and service networks.
type Network struct {
	// CNI chooses the pod network: builtin, or none when you or an application image bring another.
	// Default: builtin.
	CNI CNI `yaml:"cni"`
	// PodSubnet is the range of pod addresses; an IPv4 and an IPv6 range, joined by a comma, make a
	// dual-stack cluster. It may hold at most 65,536 node ranges: for IPv6, a /48. Default:
	// 100.64.0.0/14.
	PodSubnet string `yaml:"podSubnet"`
	// ServiceSubnet is the range of service addresses, with the families of podSubnet in the same
	// order. At most a /12, or an IPv6 /108. Default: 10.96.0.0/22.
	ServiceSubnet string `yaml:"serviceSubnet"`
	// Encapsulation says when the builtin pod network tunnels: auto, between
	// subnets only, or vxlan, always. Default: auto.
	Encapsulation Encapsulation `yaml:"encapsulation"`
	// Policy says whether the builtin pod network enforces NetworkPolicy: enforce or off. Default: enforce,
	// unless the base image is too old for that.
	Policy NetworkPolicy `yaml:"policy"`
}

// API says how the Kubernetes API is reached.
type API struct {
	// ListenAddress is the address of the engine's machine on which container
	// masters publish the API. Default: 127.0.0.1.
	ListenAddress netip.Addr `yaml:"listenAddress"`
	// Port is the port on which the first container master publishes the API.
	// Default: a free one.
	Port uint16 `yaml:"port"`
	// VIP is the node-local address at which workers reach the API. It must lie
	// outside the pod and service subnets. Default: 10.103.97.2, or another if a
	// subnet holds that or the first is IPv6; none if there is an endpoint.
	VIP netip.Addr `yaml:"vip"`
	// Endpoint is a load balancer of your own, as host or host:port, through which
	// all nodes reach the API. The default port is 6443.
	Endpoint string `yaml:"endpoint"`
	// FloatingIP is an unused address of a network that all masters share. A master whose API
	// is ready holds it, and the kubeconfig names it. It is not for masters in containers.
	FloatingIP netip.Addr `yaml:"floatingIP"`
	// CertSANs lists further names and addresses for the API server's certificate.
	CertSANs []string `yaml:"certSANs"`
	// StoreAdminConf keeps a copy of admin.conf in the Secret kube-system/admin-conf.
	// Whoever can read that Secret then administers the cluster. Default: false.
	StoreAdminConf bool `yaml:"storeAdminConf"`
	// AuditPolicy is the YAML text of a Policy, which says what goes into the audit log. Default: the
	// base image's, or else the metadata of every request but probes and heartbeats.
	AuditPolicy string `yaml:"auditPolicy" form:"block"`
}

// PKI sets the lifetime of certificates.
type PKI struct {
	// Validity is how long leaf certificates last, such as 43800h or 1825d.
	// Default: five years.
	Validity Duration `yaml:"validity"`
}

// Backup schedules snapshots of etcd, and encrypts backups.
type Backup struct {
	// Every is the time between two snapshots of etcd on each master, such as 6h or 1d. Default: 12h.
	Every Duration `yaml:"every"`
	// Keep is how many snapshots each master keeps, up to 1000; 0 takes none. Default: 5.
	Keep *int `yaml:"keep"`
	// Recipients lists the public keys for which backups are encrypted: age1..., ssh-ed25519 ... or ssh-rsa ...
	Recipients []string `yaml:"recipients" form:"single"`
	// PassphraseEnv names the environment variable with a passphrase that encrypts backups, in the place of recipients.
	PassphraseEnv string `yaml:"passphraseEnv"`
	// PassphraseFile is the path of a file with such a passphrase, relative to the Clusterfile.
	PassphraseFile string `yaml:"passphraseFile"`
}

// Engine holds the settings of the container engine.
type Engine struct {
	// Subnet is a fixed range for the container network. Default: a free one.
	Subnet netip.Prefix `yaml:"subnet"`
	// PlainHTTP lists the registries, as host or host:port, to pull from over HTTP.
	PlainHTTP []string `yaml:"plainHTTP"`
	// MaxParallelDownloads caps the layers downloaded at once. Default: 3.
	MaxParallelDownloads int `yaml:"maxParallelDownloads"`
	// Cache keeps a prepared node image, which makes later clusters start sooner.
	// Default: true.
	Cache *bool `yaml:"cache"`
	// Build says how to build the default node image.
	Build Build `yaml:"build"`
}

// Build says how to build the default node image.
type Build struct {
	// From is the Debian image to start from. Default: debian:bookworm-slim.
	From string `yaml:"from"`
	// AptMirror is the URL of the mirror to install packages from, without a login. Default: the
	// sources of that image.
	AptMirror string `yaml:"aptMirror"`
}

// HostGroup is a set of nodes that share their settings. It has one of ips, container and local.
type HostGroup struct {
	// Roles lists what the nodes do: master (or control-plane), node (or worker), or both.
	Roles []Role `yaml:"roles" form:"required"`
	// IPs lists machines to reach over SSH: an address, a DNS name, host:port, [IPv6]:port, or a range
	// first-last. An address and port may appear once in the file, however it is spelt.
	IPs []string `yaml:"ips"`
	// Names lists node names, one for each address under ips or each container, unique ignoring case.
	// Default: the hosts' own names, or as container.hostname says.
	Names []string `yaml:"names"`
	// NodeIPs lists the addresses that Kubernetes uses, one for each address under ips: an address, a
	// range, which counts as many, or "IPv4,IPv6" for dual stack.
	NodeIPs []string `yaml:"nodeIPs"`
	// Container makes the nodes containers on the engine; {} is one node.
	Container *Container `yaml:"container"`
	// Local makes the machine that runs Slipway the group's one node, with no sshd. Slipway must run as root.
	Local bool `yaml:"local"`
	// Machines stands for the field of any other built-in driver.
	Machines *Machines
	// Labels are set on the Kubernetes nodes. Values are kept as typed: 1.10 and no need no quotes.
	Labels map[string]string `yaml:"labels"`
	// Taints are set on the Kubernetes nodes, as key=value:Effect or key:Effect, with NoSchedule,
	// PreferNoSchedule or NoExecute.
	Taints []Taint `yaml:"taints"`
	// SSH overrides spec.ssh, field by field.
	SSH SSH `yaml:"ssh"`
	// Env overrides spec.env, variable by variable.
	Env Env `yaml:"env"`
	// KubeletExtraArgs are flags for the nodes' kubelets, such as max-pods: 50. Those that Slipway
	// owns are refused, and so is node-labels: use labels.
	KubeletExtraArgs map[string]string `yaml:"kubeletExtraArgs"`
	// GPU is nvidia on nodes whose NVIDIA GPUs pods are to use.
	GPU GPU `yaml:"gpu"`
	// Sysctls overrides spec.sysctls, key by key.
	Sysctls map[string]string `yaml:"sysctls"`
}

// Container describes nodes that run as containers.
type Container struct {
	// Count is the number of nodes; 0 gives none. Default: 1.
	Count int `yaml:"count"`
	// CPUs limits each node's processors, such as 2, 1.5 or 500m. Default: no limit.
	CPUs CPUs `yaml:"cpus"`
	// Memory limits each node's memory, such as 2Gi or 1536Mi; at least 128Mi. Default: no limit.
	Memory Memory `yaml:"memory"`
	// Image is the node image, which runs systemd. Default: one that Slipway builds.
	Image string `yaml:"image"`
	// Network names an existing engine network to join; all groups must name the
	// same one. Default: a network made for the cluster.
	Network string `yaml:"network"`
	// Hostname names the nodes: web gives web, web-2, web-3. Default: the
	// cluster's name, the role and a number.
	Hostname string `yaml:"hostname"`
	// FQDN is a full DNS name for the group's first node. On a master it becomes
	// a certificate name and the API address.
	FQDN string `yaml:"fqdn"`
	// Ports are published from the group's first node, as
	// [ip:]host:container[/tcp|udp|sctp]. The default ip is 127.0.0.1. A change restarts that node.
	Ports []Port `yaml:"ports"`
	// Mounts are shared with every node, as host:container[:ro]. The host path may start with ~/ or be
	// relative to the Clusterfile.
	Mounts []Mount `yaml:"mounts"`
	// AutoRemove has the engine remove a node when it stops.
	AutoRemove bool `yaml:"autoRemove"`
}
