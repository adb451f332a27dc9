package processor

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// wantProblems takes the start of each, as "kind node: message".
func wantProblems(t *testing.T, health *Health, want ...string) {
	t.Helper()
	if len(health.Problems) != len(want) {
		t.Fatalf("got %+v, want %q", health.Problems, want)
	}
	for i, problem := range health.Problems {
		if got := fmt.Sprintf("%s %s: %s", problem.Kind, problem.Node, problem.Message); !strings.HasPrefix(got, want[i]) {
			t.Errorf("got %q, want %q", got, want[i])
		}
	}
}

func TestHealthOfABrokenCluster(t *testing.T) {
	b := newBench(t, 2)
	b.driver.states = map[string]infradriver.State{master: infradriver.Stopped, worker1: infradriver.Running}
	health, err := CheckHealth(t.Context(), b.file, b.opts)
	check(t, err)
	wantProblems(t, health, "node "+master+": the container is stopped", "node "+worker1+": the node is Unreachable",
		"drift "+worker2+": the node is gone", "api : the Kubernetes API does not answer")
	_, err = RecordedClusterfile(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "", "", "no master that has the cluster's record")
}

func TestEtcdMustMatchTheMasters(t *testing.T) {
	record := &records.Record{}
	for _, name := range []string{"well", "ill", "new", "left-out"} {
		record.Nodes = append(record.Nodes, records.Node{Name: name, Roles: []clusterfile.Role{clusterfile.RoleMaster}})
	}
	health := &Health{}
	health.judgeEtcd([]etcd.Member{
		{ID: 10, Name: "well"}, {ID: 11, Name: "ill", Err: errors.New("no leader")}, {ID: 12, Name: "new", Learner: true}, {ID: 13, Name: "stray"},
	}, record)
	wantProblems(t, health, "etcd ill: etcd member b is unhealthy: no leader", "etcd new: etcd member c is a learner",
		"etcd stray: etcd member d belongs to no master", "etcd left-out: the master is not a member")
}

func TestUnfinishedWorkIsDrift(t *testing.T) {
	record := &records.Record{
		Images: []records.Image{{Name: "base:1"}, {Name: "patch:1"}, {Name: "done:1", Ran: "yes"}, {Name: "shop:1"}},
		Owed:   []records.PendingHook{{Action: clusterfile.PostInitHost, Hook: "tune", Node: worker1}},

		Kubernetes: "v1.34.3", Rollout: &records.Rollout{From: "v1.33.4"},
	}
	health := &Health{}
	health.judgeRecord(record, []examination{{known: &facts.Facts{Files: map[string]facts.File{app.PatchMark("patch:1"): {}}}}})
	wantProblems(t, health, "drift : the upgrade from v1.33.4 to v1.34.3 has not ended",
		"drift "+worker1+": the post-init-host hook tune has not run; `slipway apply`", "drift : the image shop:1 has not run")
}
