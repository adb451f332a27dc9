package health

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
)

// HasBoundVolume chooses the disks that MissingVolumes needs to have been observed.
func HasBoundVolume(node *snapshot.Node, volumes []storage.Volume) bool {
	return node.Object != nil && slices.ContainsFunc(volumes, func(v storage.Volume) bool { return v.Bound && v.IsOn(node.Name) })
}

// MissingVolumes describes each bound volume whose data is known not to be there. The problems name
// nodes as Kubernetes does. The error says what could not be checked.
func MissingVolumes(snap *snapshot.Snapshot) (problems problem.List, _ error) {
	if !snap.Volumes.Listed {
		return nil, cmp.Or(snap.Volumes.Err, snap.API.Err, errors.New("the API has not listed the volumes"))
	}
	const cure = "delete the claim, to start with an empty one"
	for _, volume := range snap.Volumes.All {
		if volume.Bound && len(volume.Nodes) > 0 && !slices.ContainsFunc(volume.Nodes, func(name string) bool { return snap.Object(name) != nil }) {
			problems.Addf("", "the data of %s was on %s, which is not in the cluster: add that node again with its data, or %s", volume, strings.Join(volume.Nodes, ", "), cure)
		}
	}
	var failures []error
	for _, node := range snap.Nodes {
		failures = append(failures, node.DiskErr)
		for _, volume := range node.Disk.Missing {
			problems.Addf(node.Name, "the data of %s is missing: put it back at %s, or %s", volume, volume.Path, cure)
		}
	}
	return problems, errors.Join(failures...)
}

func (r *Report) checkVolumes(snap *snapshot.Snapshot) {
	if !snap.API.Answers {
		return
	}
	missing, err := MissingVolumes(snap)
	if err != nil {
		r.addf(Volume, "", "the volumes cannot be checked: %s", brief(err))
	}
	for _, each := range missing {
		r.addf(Volume, each.Node, "%s", each.Message)
	}
}
