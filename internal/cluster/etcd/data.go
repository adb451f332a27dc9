package etcd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

// RejoinMark is on a master from the first change that replaces its member until its API server is ready again.
const RejoinMark = "/etc/slipway/rejoining"

//go:embed data.sh
var dataScript string

// Loss says why a master's copy of the cluster's data cannot be used. It is empty if nothing is known against it.
type Loss string

// InspectDisk looks at a member's data folder, and at why it last failed to start. It needs no running etcd.
func InspectDisk(ctx context.Context, node infradriver.Node, dataDir string) (Loss, error) {
	output, err := command.Output(ctx, node, infradriver.Script("inspect-etcd", dataScript, dataDir, RejoinMark, "/var/log/pods"))
	if err != nil {
		return "", fmt.Errorf("look at etcd's data: %w", err)
	}
	return lossIn(output, dataDir), nil
}

func lossIn(report, dataDir string) Loss {
	switch finding, detail, _ := strings.Cut(strings.TrimSpace(report), " "); finding {
	case "rejoining":
		return "its etcd has not finished joining again"
	case "missing":
		return Loss("etcd's data is missing from " + dataDir)
	case "unusable":
		return Loss("etcd cannot start on the data in " + dataDir + " (" + strings.ToValidUTF8(detail, "") + ")")
	}
	return ""
}

// Status is what a running member says of itself.
type Status struct {
	Version  string
	Revision int64
	// Member is its own ID. Leader is zero while it knows of none.
	Member, Leader uint64
	Learner        bool
	// Alarms keep the whole cluster from taking writes.
	Alarms []string
}

// maintenance uses the connection that is open, where the client's own calls would each dial anew.
func (c *Client) maintenance() etcdserverpb.MaintenanceClient {
	return etcdserverpb.NewMaintenanceClient(c.api.ActiveConnection())
}

// Status needs no majority.
func (c *Client) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := c.maintenance().Status(ctx, &etcdserverpb.StatusRequest{}, grpc.WaitForReady(true))
	if err != nil {
		return Status{}, fmt.Errorf("ask etcd for its status: %w", err)
	}
	header := answer.GetHeader()
	status := Status{Version: answer.Version, Revision: header.GetRevision(), Member: header.GetMemberId(), Leader: answer.Leader, Learner: answer.IsLearner}
	for _, alarm := range []string{"NOSPACE", "CORRUPT"} {
		if strings.Contains(strings.Join(answer.Errors, " "), alarm) {
			status.Alarms = append(status.Alarms, alarm)
		}
	}
	return status, nil
}

// Digest is of all that a member holds up to a revision. Two can be compared if their Scope is the same.
type Digest struct {
	Scope string
	Sum   uint32
}

// Digest has the member read all its keys. The result is zero if the revision has just been compacted.
// A member whose database is damaged exits, as it would at its next compaction.
func (c *Client) Digest(ctx context.Context, of Status, revision int64) (Digest, error) {
	ctx, cancel := context.WithTimeout(ctx, 6*patience)
	defer cancel()
	answer, err := c.maintenance().HashKV(ctx, &etcdserverpb.HashKVRequest{Revision: revision})
	if errors.Is(rpctypes.Error(err), rpctypes.ErrCompacted) {
		return Digest{}, nil
	} else if err != nil {
		return Digest{}, err
	}
	return Digest{Scope: fmt.Sprint(of.Version, " ", answer.CompactRevision, " ", revision), Sum: answer.Hash}, nil
}

// Outvoted returns the indexes of the digests that differ from one which most of the voters have. split
// says that some differ, and that no majority tells which is right.
func Outvoted(digests []Digest, voters int) (wrong []int, split bool) {
	for i, own := range digests {
		differs, outvoted := false, false
		for _, other := range digests {
			if own.Scope == "" || other.Scope != own.Scope || other.Sum == own.Sum {
				continue
			}
			differs, outvoted = true, outvoted || 2*count(digests, other) > voters
		}
		if outvoted {
			wrong = append(wrong, i)
		} else if differs && 2*count(digests, own) <= voters {
			split = true
		}
	}
	return wrong, split
}

func count(digests []Digest, wanted Digest) (found int) {
	for _, digest := range digests {
		if digest == wanted {
			found++
		}
	}
	return found
}
