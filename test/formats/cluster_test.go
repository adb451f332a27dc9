package formats_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const clusterName, clusterUID = "e2e-release", "555c01e2-1f0d-486e-a8fa-26af294373d5"

// wantKept checks that all that a stored JSON file says is still there once it has been read and written again.
func wantKept(t *testing.T, format, name string, rewritten []byte) {
	t.Helper()
	var before, after map[string]any
	check(t, json.Unmarshal(stored(t, format, name), &before))
	check(t, json.Unmarshal(rewritten, &after))
	for key := range before {
		want(t, name+": "+key, after[key], before[key])
	}
}

// nodeWith is a node that has a stored file in /etc/slipway.
func nodeWith(t *testing.T, name string) *facts.Facts {
	return &facts.Facts{Contents: map[string][]byte{"/etc/slipway/" + name: stored(t, format1, name)}}
}

func wantShop(t *testing.T, file *clusterfile.Clusterfile) {
	t.Helper()
	var hosts []string
	for _, host := range file.Hosts() {
		hosts = append(hosts, fmt.Sprint(host.Name, " ", host.Roles))
	}
	want(t, "the hosts", hosts, []string{"e2e-release-master-1 [master]", "till [node]"})
	want(t, "the images", fmt.Sprint(file.Spec.Image), "[kubernetes:v1.33.4 e2e/shop:1]")
	want(t, "the Config's digest", file.Configs[0].Spec.Digest(), "sha256:452df70a063bfc3c09e0ee4a7982ca42eb038ec579056a7626b3b13a6cb5858b")
}

func wantRecord(t *testing.T, record *records.Record) {
	t.Helper()
	want(t, "the cluster", []string{record.Name, record.UID, record.Kubernetes}, []string{clusterName, clusterUID, "v1.33.4"})
	var nodes []string
	for _, node := range record.Nodes {
		nodes = append(nodes, fmt.Sprint(node.Name, " ", node.Roles, node.Addresses, node.PodCIDRs, node.SSH.Port))
	}
	want(t, "the nodes", nodes, []string{"e2e-release-master-1 [master] [10.77.1.2/24] [100.64.0.0/24] 0", "till [node] [10.77.1.108/24] [100.64.1.0/24] 22"})
	applied, err := record.Applied()
	check(t, err)
	wantShop(t, applied)
	wantKept(t, format1, "record.json", record.Encode())
}

func TestTheRecord(t *testing.T) {
	record, err := records.Decode(stored(t, format1, "record.json"))
	check(t, err)
	wantRecord(t, record)
}

func TestTheInventory(t *testing.T) {
	inventory, found, err := install.ReadInventory(nodeWith(t, "inventory.json"))
	check(t, err)
	want(t, "found", found, true)
	want(t, "the owner", []string{inventory.Cluster, inventory.UID, inventory.Node}, []string{clusterName, clusterUID, "till"})
	want(t, "is a master", inventory.IsMaster(), false)
	want(t, "has kubelet", slices.Contains(inventory.Files, "/usr/local/bin/kubelet"), true)
	want(t, "covers kubelet's data, and /var/lib", []bool{inventory.Covers("/var/lib/kubelet/pods"), inventory.Covers("/var/lib")}, []bool{true, false})
	rewritten, err := json.Marshal(inventory)
	check(t, err)
	wantKept(t, format1, "inventory.json", rewritten)
}

func TestTheRevision(t *testing.T) {
	got, err := revision.Read(nodeWith(t, "revision.json"))
	check(t, err)
	want(t, "the revision", got, revision.Revision{
		Kubernetes: "v1.33.4", Containerd: "v2.4.1", Etcd: "v3.5.37", Settings: "sha256:619d657625b456b9137225d812184a257e1f1f121098acaa1f7074ccd7df9e73",
	})
}

func TestTheNote(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, fstest.MapFS{"clusters/" + clusterName + ".json": {Data: stored(t, format1, "note.json")}}))
	want(t, "the clusters", home.Dir(dir).Noted(), []string{clusterName})
	note, err := home.Dir(dir).ReadNote(clusterName)
	check(t, err)
	file, err := clusterfile.Load(strings.NewReader(note.Clusterfile), clusterfile.LoadOptions{})
	check(t, err)
	wantShop(t, file)
	rewritten, err := json.Marshal(note)
	check(t, err)
	wantKept(t, format1, "note.json", rewritten)
}

func TestTheBackup(t *testing.T) {
	backup, err := backupfile.Open(filepath.Join(format1, "backup.tar.gz"), backupfile.Keys{})
	check(t, err)
	defer backup.Close()
	want(t, "the time", backup.Created.Format(time.RFC3339), "2027-01-01T04:09:42Z")
	wantRecord(t, backup.Record)

	var snapshot bytes.Buffer
	check(t, backup.Snapshot(&snapshot))
	values := map[string]string{}
	_, err = etcd.WalkSnapshot(bytes.NewReader(snapshot.Bytes()), int64(snapshot.Len()), func(change etcd.Change) error {
		values[change.Key] = string(change.Value)
		return nil
	})
	check(t, err)
	want(t, "the row is there", strings.Contains(values["/registry/configmaps/default/precious"], "kept"), true)
	want(t, "the CA is the cluster's", strings.Contains(values["/registry/configmaps/default/kube-root-ca.crt"], string(backup.Authority.CACert())), true)
}
