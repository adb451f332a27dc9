package clusterfile

// Addons turns on the applications that Slipway makes itself.
type Addons struct {
	// Ingress is {} for Traefik, which serves Ingress and Gateway API on ports 80 and 443 of every node.
	Ingress *Addon `yaml:"ingress" form:"switch"`
	// LoadBalancer turns on MetalLB, which gives Services of the type LoadBalancer their addresses.
	LoadBalancer *LoadBalancer `yaml:"loadBalancer" form:"switch"`
	// Metrics is {} for metrics-server, which autoscalers and kubectl top read.
	Metrics *Addon `yaml:"metrics" form:"switch"`
}

// Addon is one that is turned on.
type Addon struct {
	// Version is the tag of the add-on's image. Default: the newest in the image store, or else the one
	// that this Slipway makes.
	Version string `yaml:"version"`
}

// LoadBalancer holds the settings of that add-on.
type LoadBalancer struct {
	// Addresses lists unused addresses on the nodes' own network, each as an address, a range first-last
	// or a subnet. It is required unless all nodes are containers. Default: the last 32 addresses of the containers' network.
	Addresses []AddressRange `yaml:"addresses" form:"single"`
	// Version is the tag of the add-on's image. Default: the newest in the image store, or else the one
	// that this Slipway makes.
	Version string `yaml:"version"`
}
