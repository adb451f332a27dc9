package clusterfile

// Role is what a node does in the cluster.
type Role string

// The roles. A file may also spell them control-plane and worker.
const (
	RoleMaster Role = "master"
	RoleNode   Role = "node"
)

func roleNames() []string { return []string{"master", "node", "control-plane", "worker"} }

func (role *Role) parse(text string) error {
	switch text {
	case "master", "control-plane":
		*role = RoleMaster
	case "node", "worker":
		*role = RoleNode
	default:
		return unknown("role", text, roleNames())
	}
	return nil
}
