//go:build e2e && full

package e2e

import (
	"syscall"
	"testing"

	"github.com/slipway/slipway/internal/cluster/etcd"
)

// TestTheLastMemberOutlivesACrashAfterARemoval needs no cluster, and so can try each version of etcd.
func TestTheLastMemberOutlivesACrashAfterARemoval(t *testing.T) {
	takeTurn(t)
	for name, test := range map[string]struct {
		parts      string
		leaderGoes bool
	}{
		"older, a follower goes": {"LAB_OLDER_PARTS", false},
		"older, the leader goes": {"LAB_OLDER_PARTS", true},
		"newer, a follower goes": {"LAB_PARTS", false},
		"newer, the leader goes": {"LAB_PARTS", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			staying, leaving := newLoneEtcd(t, test.parts, "staying"), newLoneEtcd(t, test.parts, "leaving")
			client, stopStaying := staying.start(t)
			added, err := client.MemberAdd(ctx, []string{leaving.peers})
			if err != nil {
				t.Fatal(err)
			}
			leaver, stopLeaving := leaving.start(t, "--initial-cluster-state=existing", "--initial-cluster=staying="+staying.peers+",leaving="+leaving.peers)
			if test.leaderGoes {
				if _, err := client.MoveLeader(ctx, added.Member.ID); err != nil {
					t.Fatal(err)
				}
			}
			before, err := etcd.NewClient(client).Status(ctx)
			if err != nil || (before.Leader == added.Member.ID) != test.leaderGoes {
				t.Fatalf("the member that stays says %+v: %v", before, err)
			}
			if err := etcd.NewClient(leaver).HandOver(ctx, etcd.Member{ID: before.Member, Name: staying.name}); err != nil {
				t.Fatal(err)
			}
			if after, err := etcd.NewClient(client).Status(ctx); err != nil || after.Leader != after.Member {
				t.Fatalf("the member that stays does not lead: %+v, %v", after, err)
			}
			if err := etcd.NewClient(client).Remove(ctx, etcd.Member{ID: added.Member.ID, Name: leaving.name}); err != nil {
				t.Fatal(err)
			}
			stopStaying(syscall.SIGKILL)
			stopLeaving(syscall.SIGKILL)

			client, _ = staying.start(t)
			if members, err := etcd.NewClient(client).Members(ctx); err != nil || len(members) != 1 {
				t.Errorf("the members are %v: %v", members, err)
			}
		})
	}
}
