package history

import "slices"

// maxSeen allows for runs that fail before the cluster has stored their revisions.
const maxSeen = 16

// Seen has the IDs of revisions that one Clusterfile has agreed with. It has seen all before those too.
type Seen struct {
	Settings []string `json:"settings"`
	// Nodes leaves out the revisions that had nodes which the file lacked.
	Nodes []string `json:"nodes,omitempty"`
}

// With adds a revision, if id is not empty.
func (s Seen) With(id string, hasAllNodes bool) Seen {
	add := func(ids []string) []string {
		if id == "" || slices.Contains(ids, id) {
			return ids
		}
		return slices.Concat(ids[max(0, len(ids)-maxSeen+1):], []string{id})
	}
	if s.Settings = add(s.Settings); hasAllNodes {
		s.Nodes = add(s.Nodes)
	}
	return s
}
