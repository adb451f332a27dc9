package etcd

import (
	"context"
	_ "embed"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/pkg/infradriver"
)

// FounderIn describes the member that a manifest runs, but for its address.
func FounderIn(manifest []byte, dataDir string) (Founder, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal(manifest, &pod); err != nil || len(pod.Spec.Containers) == 0 {
		return Founder{}, errors.New("etcd's manifest is missing or damaged")
	}
	container := pod.Spec.Containers[0]
	founder := Founder{Image: container.Image, DataDir: dataDir}
	for _, word := range slices.Concat(container.Command, container.Args) {
		switch flag, value, _ := strings.Cut(word, "="); flag {
		case "--name":
			founder.Name = value
		case "--wal-dir":
			founder.WALDir = value
		}
	}
	return founder, nil
}

// Isolate makes a copy of a stopped member's data in which it is the only member, with all that its log has committed.
//
// The cluster keeps its identity and knows the others as removed, so each of those ends as soon as it
// reaches this one. The raft snapshot makes later members take the database: see [FoundingFlags].
func (f Founder) Isolate(ctx context.Context, node infradriver.Node) (Founding, error) {
	return f.runOnce(ctx, node, "isolate", nil, []string{"--force-new-cluster", "--snapshot-count=1"})
}

// Database is where the node has the database of the result.
func (f Founding) Database() string {
	return path.Join(f.dataDir, ".founding-"+f.attempt, DatabasePath)
}

// Replace puts the result of Isolate in the place of the member's data, and returns the folder that keeps the latter.
func (f Founding) Replace(ctx context.Context, node infradriver.Node, now time.Time) (string, error) {
	aside := "set-aside-" + now.UTC().Format("20060102T150405Z")
	return path.Join(f.dataDir, aside), node.Run(ctx, f.command("replace", aside))
}

// Advance makes the revision of a local copy of a member's database jump as [Unbind] does. Clients may have seen
// writes that this member had not got.
func Advance(path string, now time.Time) error {
	return edit(path, 0, func(_ *bbolt.Tx, keys, meta *bbolt.Bucket) error {
		return errors.Join(bumpRevision(keys, meta, now), forgetAPIServers(keys))
	})
}

//go:embed listens.sh
var listensScript string

// PeerListens reports whether a node can connect to the member at an address.
func PeerListens(ctx context.Context, from infradriver.Node, address netip.Addr) bool {
	return from.Run(ctx, infradriver.Script("ask-peer", listensScript, address.String(), strconv.Itoa(peerPort))) == nil
}
