package clusterfile

import (
	"net/netip"

	"github.com/slipway/slipway/internal/kubeadm"
)

// The comments in this file are also the descriptions in the JSON Schema, so
// they speak to the author of a Clusterfile. A field's "form" tag lists what the
// loader and the schema need to know besides its type:
//
//	required   it must be present
//	single     one value may stand for a list of one
//	secret     it is never written out or quoted in a message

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

	overrides     kubeadm.Overrides
	overridesYAML []byte
}

// Metadata identifies a cluster.
type Metadata struct {
	// Name is the cluster's name: a lower-case DNS label of at most 40 characters.
	Name string `yaml:"name"`
}

// Spec says what a cluster is made of.
type Spec struct {
	// Image lists the cluster images: one base image, then any applications.
	Image []string `yaml:"image" form:"required,single"`
	// Env lists variables for the images' commands, as NAME=value.
	Env Env `yaml:"env"`
	// SSH says how to log in to the hosts listed under ips.
	SSH SSH `yaml:"ssh"`
	// Network sets the pod and service networks.
	Network Network `yaml:"network"`
	// API says how the Kubernetes API is reached.
	API API `yaml:"api"`
	// PKI sets the lifetime of certificates.
	PKI PKI `yaml:"pki"`
	// Engine holds the settings of the container engine that runs container nodes.
	Engine Engine `yaml:"engine"`
	// Hosts lists the nodes, in groups. At least one must be a master.
	Hosts []HostGroup `yaml:"hosts" form:"required"`
}

// SSH says how to log in to a host.
type SSH struct {
	// User is the login name. Default: root.
	User string `yaml:"user"`
	// Port is the SSH port of addresses that name none. Default: 22.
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
}

// Network sets the pod and service networks.
type Network struct {
	// CNI chooses the pod network: builtin, or none when an application image
	// brings its own. Default: builtin.
	CNI CNI `yaml:"cni"`
	// PodSubnet is the range of pod addresses; an IPv4 and an IPv6 range, joined
	// by a comma, make a dual-stack cluster. Default: 100.64.0.0/14.
	PodSubnet string `yaml:"podSubnet"`
	// ServiceSubnet is the range of service addresses, or a comma pair for dual
	// stack. Default: 10.96.0.0/22.
	ServiceSubnet string `yaml:"serviceSubnet"`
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
	// outside the pod and service subnets. Default: 10.103.97.2.
	VIP netip.Addr `yaml:"vip"`
	// CertSANs lists further names and addresses for the API server's certificate.
	CertSANs []string `yaml:"certSANs"`
}

// PKI sets the lifetime of certificates.
type PKI struct {
	// Validity is how long leaf certificates last, such as 43800h or 1825d.
	// Default: five years.
	Validity Duration `yaml:"validity"`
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
	// From is the image to start from.
	From string `yaml:"from"`
	// AptMirror is the URL of the mirror to install packages from.
	AptMirror string `yaml:"aptMirror"`
}

// HostGroup is a set of nodes that share their settings. It has either ips or container.
type HostGroup struct {
	// Roles lists what the nodes do: master (or control-plane), node (or worker), or both.
	Roles []Role `yaml:"roles" form:"required"`
	// IPs lists machines to reach over SSH: an address, a DNS name, host:port,
	// [IPv6]:port, or a range first-last.
	IPs []string `yaml:"ips"`
	// Container makes the nodes containers on the engine; {} is one node.
	Container *Container `yaml:"container"`
	// Labels are set on the Kubernetes nodes.
	Labels map[string]string `yaml:"labels"`
	// Taints are set on the Kubernetes nodes, as key=value:Effect or key:Effect.
	Taints []Taint `yaml:"taints"`
	// SSH overrides spec.ssh, field by field.
	SSH SSH `yaml:"ssh"`
	// Env overrides spec.env, variable by variable.
	Env Env `yaml:"env"`
}

// Container describes nodes that run as containers.
type Container struct {
	// Count is the number of nodes; 0 gives none. Default: 1.
	Count int `yaml:"count"`
	// CPUs limits each node's processors, such as 2 or 1.5. Default: no limit.
	CPUs CPUs `yaml:"cpus"`
	// Memory limits each node's memory, such as 2Gi. Default: no limit.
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
	// [ip:]host:container[/tcp|udp|sctp]. The default ip is 127.0.0.1.
	Ports []Port `yaml:"ports"`
	// Mounts are shared with every node, as host:container[:ro]. A relative host
	// path starts at the Clusterfile.
	Mounts []Mount `yaml:"mounts"`
	// AutoRemove has the engine remove a node when it stops.
	AutoRemove bool `yaml:"autoRemove"`
}
