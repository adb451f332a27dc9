package clusterfile

// The limits are listed in docs/clusterfile.md.
const (
	// MaxHosts is the most nodes that Kubernetes supports.
	MaxHosts = 5000

	maxFileBytes = 1 << 20

	// These three count what the file holds once its aliases are expanded.
	maxValues    = 200_000
	maxTextBytes = 4 << 20
	maxDepth     = 64

	// These two count a setting once for each host that it applies to.
	maxHostSettings     = 500_000
	maxHostSettingBytes = 64 << 20

	maxRangeHosts = 1024
	maxContainers = 250 // they share one /24

	maxClusterName = 40 // leaves room for the role and number in a node name
	maxNodeName    = 63

	maxBastions      = 8
	maxPasswordBytes = 64 << 10

	maxDocumentName = 253
	maxHookBytes    = 256 << 10
)
