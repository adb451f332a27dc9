package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Coverage sorts the volumes that somebody may miss, and that a backup does not hold.
type Coverage struct {
	// Own are of the default class, and Other of any other storage.
	Own, Other []storage.Volume
}

// Uncovered compares the volumes in a backup's snapshot with the data that goes with it.
func Uncovered(stored []corev1.PersistentVolume, sets []backupfile.VolumeSet) (lacking Coverage) {
	held := map[[2]string]bool{}
	for _, set := range sets {
		for _, folder := range set.Folders {
			held[[2]string{set.Node, folder}] = true
		}
	}
	for _, each := range stored {
		switch volume := storage.Describe(each); {
		case !volume.Wanted():
		case volume.Folder() == "":
			lacking.Other = append(lacking.Other, volume)
		case !held[[2]string{volume.Nodes[0], volume.Folder()}]:
			lacking.Own = append(lacking.Own, volume)
		}
	}
	return lacking
}

// Placement says which node gets volumes from a backup.
type Placement struct {
	backupfile.VolumeSet
	To string
}

// placeVolumes keeps together what one node had. That goes to the node of its name, or else to the most similar one.
func (p *planner) placeVolumes() {
	saved := p.request.Backup
	was, _ := saved.Record.AppliedOrEmpty() // without it, labels play no part
	successors, load := map[string]*Node{}, map[*Node]int64{}
	for _, set := range saved.Volumes {
		if heir := p.node(set.Node, snapshot.Listed); heir != nil {
			successors[set.Node], load[heir] = heir, load[heir]+set.Bytes+1
		}
	}
	for _, set := range saved.Volumes {
		if successors[set.Node] == nil {
			old, _ := saved.Record.Node(set.Node)
			var host clusterfile.Host
			if i := slices.IndexFunc(was.Hosts(), old.Is); i >= 0 {
				host = was.Hosts()[i]
			}
			ranks := map[*Node][]int{}
			for _, node := range p.Members() {
				ranks[node] = p.unlikeness(node, old, host, load[node] > 0)
			}
			heir := slices.MinFunc(p.Members(), func(a, b *Node) int { return cmp.Or(slices.Compare(ranks[a], ranks[b]), cmp.Compare(load[a], load[b])) })
			successors[set.Node] = heir
			for _, other := range saved.Volumes {
				if other.Node == set.Node {
					load[heir] += other.Bytes + 1
				}
			}
		}
		p.Placements = append(p.Placements, Placement{set, successors[set.Node].Name})
	}
}

// unlikeness ranks a node as the heir of an old one, the weightiest difference first. Replicas that were apart should stay so.
func (p *planner) unlikeness(node *Node, old records.Node, was clusterfile.Host, taken bool) []int {
	// A pod that ran on the old node tolerates that one's taints.
	repels := slices.ContainsFunc(p.Taints(node.Host), func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(was.Taints, func(t clusterfile.Taint) bool { return t.Key == taint.Key })
	})
	lacking := 0
	for key, value := range was.Labels {
		if node.Host.Labels[key] != value {
			lacking++
		}
	}
	count := map[bool]int{true: 1}
	return []int{count[old.SSH.Address == "" || node.Login() != old.SSH], count[repels], lacking, count[taken], count[node.Host.IsMaster() != old.IsMaster()]}
}

// Sent returns the Placements whose data the run sends.
func (p *Plan) Sent(request Request) []Placement {
	if request.NoVolumes {
		return nil
	}
	return p.Placements
}

// CheckRoom returns an error unless a disk can take the node's Placements, and on a host stays clear of where kubelet evicts pods.
func (p *Plan) CheckRoom(node *snapshot.Node, disk facts.Disk) error {
	const negligible, evictionPercent = 1 << 30, 15
	var need, passing int64
	for _, placed := range p.Placements {
		if placed.To == node.Name {
			// A file that changed during the backup is there twice until its set is unpacked.
			need, passing = need+placed.Bytes, max(passing, placed.Length-placed.Bytes)
		}
	}
	if need += passing; need > negligible && !node.Disposable {
		need += disk.Size / 100 * evictionPercent
	}
	if disk.Free < need {
		return fmt.Errorf("%s has %s free, and the backup's volumes need %s: make room, or pass --no-volumes to leave the volumes as they are",
			install.VolumesDir, humanize.IBytes(uint64(disk.Free)), humanize.IBytes(uint64(need)))
	}
	return nil
}

// Moves returns the volumes of a backup's snapshot that another node gets, as they must be then.
func (p *Plan) Moves(stored []corev1.PersistentVolume) (moved []*corev1.PersistentVolume) {
	heirs := map[[2]string]string{}
	for _, placed := range p.Placements {
		for _, folder := range placed.Folders {
			heirs[[2]string{placed.Node, folder}] = placed.To
		}
	}
	for _, each := range stored {
		if volume := storage.Describe(each); volume.Folder() != "" {
			if heir := heirs[[2]string{volume.Nodes[0], volume.Folder()}]; heir != "" && heir != volume.Nodes[0] {
				moved = append(moved, storage.Moved(each, heir))
			}
		}
	}
	return moved
}
