package addon

// This file pins all that the add-ons take from upstream. docs/addons.md and the recipes in hack/ name the
// same versions, and a test compares them.

// revision ends the tags of the add-ons' images. Raise it when their files change and their programs do not.
const revision = 1

// Program is one of upstream's.
type Program struct {
	// Name is that of its file in a folder of programs, and Project its key in that folder's versions.yaml.
	Name, Project string
	// Repository, Version and Digest name upstream's image. The digest is of its index, so it holds for every architecture.
	Repository, Version, Digest string
}

var (
	traefik = Program{"traefik", "traefik", "docker.io/library/traefik", TraefikSource.Version,
		"sha256:24841fe2de7304c149343d877d2923b4c8800a38ba015dea9174c23b20e344a0"}
	metalLBController = Program{"metallb-controller", "metallb", "quay.io/metallb/controller", MetalLBSource.Version,
		"sha256:34a6f107f29c4fc6e9d084a7f3bdb781aae7b5ee2b534195a2775ab68c09c503"}
	metalLBSpeaker = Program{"metallb-speaker", "metallb", "quay.io/metallb/speaker", MetalLBSource.Version,
		"sha256:01666518b091a6651d68891c802db84b2219495d7e0e41c2e61c46f9976be231"}
	metricsServer = Program{"metrics-server", "metrics-server", "registry.k8s.io/metrics-server/metrics-server", MetricsServerSource.Version,
		"sha256:b2d2efaf5ac3b366ed0f839d2412a2c4279d4fc2a2a733f12c52133faed36c41"}
)

// Source is an upstream project's source, from which an add-on takes its CRDs and its rights.
type Source struct {
	// Module is its name in Go, and Repository on GitHub. Sum is Go's hash of the files that are taken.
	Module, Version, Repository, Sum string
}

// The sources.
var (
	TraefikSource       = Source{"github.com/traefik/traefik/v3", "v3.7.13", "traefik/traefik", "h1:oOaJMxSeUzh9eEZmyfuiTldGQAloMHZfaj4U9WtP2KY="}
	GatewayAPISource    = Source{"sigs.k8s.io/gateway-api", "v1.6.1", "kubernetes-sigs/gateway-api", "h1:vGD4WERq9RpihXPWUtKEDqXD5840bjeWnVfueksXQYE="}
	MetalLBSource       = Source{"go.universe.tf/metallb", "v0.16.2", "metallb/metallb", "h1:PjCWk2VjKbahXjRmg+/LM+ca+SNIBAXxajojT5H8+ts="}
	MetricsServerSource = Source{"sigs.k8s.io/metrics-server", "v0.8.1", "kubernetes-sigs/metrics-server", "h1:63VWrrNDbp0VsSIyOO6kMCEiM3nFMdb9gOBHC6bpey0="}
)
