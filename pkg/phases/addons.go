package phases

const addonsName = "Addons"

// Addons keeps the optional objects that Slipway puts into a cluster.
func Addons() Phase {
	return withSteps(Phase{Name: addonsName, Nodes: func(*Task) bool { return false }})
}
