package restore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/infradriver"
)

const externalEtcd = `etcd: {external: {endpoints: ["https://192.0.2.9:2379"]}}`

func TestANodeIsKeptOnlyForItsSuccessor(t *testing.T) {
	record := &records.Record{Nodes: []records.Node{{Name: "a", PodCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.1.0/24")}}}}
	for text, want := range map[string]bool{"a 100.64.1.0/24": true, "a": true, "a 100.64.2.0/24": false, "b 100.64.1.0/24": false} {
		var node corev1.Node
		node.Name, node.Spec.PodCIDRs = strings.Fields(text)[0], strings.Fields(text)[1:]
		if got := hasSuccessor(node, record); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestClearingLeavesAnExternalEtcdsFiles(t *testing.T) {
	w := fake.New(t)
	for documents, want := range map[string]bool{"": true, fake.Kubeadm("ClusterConfiguration", externalEtcd): false} {
		paths := membershipPaths(w.Desired(fake.TwoNodes, documents))
		for _, path := range []string{"/etc/kubernetes/pki/etcd/ca.crt", "/etc/kubernetes/pki/apiserver-etcd-client.key", "/var/lib/etcd/member"} {
			if slices.Contains(paths, path) != want {
				t.Errorf("with %q, %s is removed: %v", documents, path, !want)
			}
		}
	}
}

// balancerNode answers with each record in turn, and fails for nil.
type balancerNode struct {
	infradriver.Node
	turns []*records.Record
	asked int
}

func (n *balancerNode) Run(_ context.Context, cmd infradriver.Command) error {
	record := n.turns[min(n.asked, len(n.turns)-1)]
	if n.asked++; record == nil {
		return errors.New("connection refused")
	}
	return json.NewEncoder(cmd.Stdout).Encode(corev1.Secret{Data: map[string][]byte{"record.json": record.Encode()}})
}

func TestTheOriginalIsFoundBehindASharedBalancer(t *testing.T) {
	original, restored := &records.Record{UID: "4f2c"}, &records.Record{UID: "4f2c", Restoring: true}
	for want, turns := range map[string][]*records.Record{"": {nil, restored}, "another copy": {restored, nil, restored, restored, original}} {
		_, err := askEndpoint(t.Context(), &balancerNode{turns: turns}, restored)
		fake.WantError(t, fmt.Sprint(len(turns), " turns"), err, want)
	}
}

func TestClearingTakesTheMembershipAndLeavesTheRest(t *testing.T) {
	c := fake.New(t).Running(fake.TwoNodes, "")
	c.Request.Backup = &backupfile.Contents{Record: c.Record}
	r := c.Run()
	r.Confirmed.Store(true)
	fake.Must(t, run.Look(Clear).Do(t.Context(), r.Task(r.Leader)))
	cleared := strings.Fields(fake.NodeOf(r.Leader).Commands[0])
	gone := []string{install.KubeletConfig, snapshot.CACertPath, revision.Path, revision.Withdrawn(staticpod.APIServer), staticpod.Etcd.Manifest()}
	kept := []string{install.RecordPath, "/usr/local/bin/kubelet", "/etc/kubernetes/pki/keys.yaml", "/etc/kubernetes/manifests/mine.yaml", "/var/lib/kubelet/pki-of-mine"}
	for _, path := range slices.Concat(gone, kept) {
		if goes := slices.ContainsFunc(cleared, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }); goes != slices.Contains(gone, path) {
			t.Errorf("%s goes: %t", path, goes)
		}
	}
}
