package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Selection chooses the nodes that have any of its roles, names or addresses. The zero value
// chooses all.
type Selection struct {
	Roles []clusterfile.Role
	Nodes []string
}

// ExecResult is how a command ended on one node.
type ExecResult struct {
	Node     string
	ExitCode int
	// Err says why the command could not be run to its end. ExitCode is then -1.
	Err error
}

// Exec runs a command as root on the chosen nodes of a cluster. It calls command once for each
// node, in order, before it runs any. Its error is nil if only the command failed.
func Exec(ctx context.Context, file *clusterfile.Clusterfile, chosen Selection, command func(node string) infradriver.Command, opts Options) ([]ExecResult, error) {
	if opts.DryRun {
		return nil, noDryRun()
	}
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	// Hosts can be used before anything is installed on them.
	snap, err := s.task().Observe(ctx, observe.Scope{})
	if err != nil && (!errors.Is(err, ErrNoCluster) || !slices.ContainsFunc(snap.Nodes, func(n *snapshot.Node) bool { return n.Connected })) {
		return nil, refusal(ctx, "", err)
	}
	s.warnOfLoss(snap)
	members, err := chosen.from(slices.Clone(s.state.Observer.Machines()))
	if err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	results := make([]ExecResult, len(members))
	commands := make([]infradriver.Command, len(members))
	for i, member := range members {
		results[i].Node = member.NameOrLabel()
		commands[i] = command(results[i].Node)
	}
	var group errgroup.Group
	group.SetLimit(opts.concurrency())
	for i, member := range members {
		group.Go(func() error {
			err := whyUnusable(member)
			if member.Connected {
				err = member.Conn().Run(ctx, commands[i])
			}
			if failed, ok := errors.AsType[*infradriver.CommandError](err); ok {
				results[i].ExitCode = failed.ExitCode
			} else if err != nil {
				results[i].ExitCode, results[i].Err = -1, err
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, &Error{Code: CodeFailed, Err: err}
	}
	return results, nil
}

func (s Selection) from(members []*observe.Machine) ([]*observe.Machine, error) {
	if len(s.Roles)+len(s.Nodes) == 0 {
		return members, nil
	}
	called := func(member *observe.Machine, name string) bool {
		return name != "" && slices.Contains([]string{member.Name, member.Label(), member.Host.Address, member.Address.String()}, name)
	}
	for _, name := range s.Nodes {
		if !slices.ContainsFunc(members, func(m *observe.Machine) bool { return called(m, name) }) {
			var names []string
			for _, member := range members {
				names = append(names, member.NameOrLabel())
			}
			return nil, fmt.Errorf("the cluster has no node %q; it has %s", name, strings.Join(names, ", "))
		}
	}
	members = slices.DeleteFunc(members, func(member *observe.Machine) bool {
		return !slices.ContainsFunc(s.Nodes, func(name string) bool { return called(member, name) }) &&
			!slices.ContainsFunc(s.Roles, func(role clusterfile.Role) bool { return slices.Contains(member.Host.Roles, role) })
	})
	if len(members) == 0 {
		return nil, fmt.Errorf("no node has the role %s", strings.Join(roleNames(s.Roles), " or "))
	}
	return members, nil
}
