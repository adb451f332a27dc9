package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Scale names nodes to add or to remove. Each field is empty, a count of containers, or a list of
// addresses and ranges joined by commas. To remove, the list may also have node names.
type Scale struct{ Masters, Nodes string }

// ScaleUp adds nodes to a cluster, with the settings that it has now. file, which may be outdated
// or from [Find], gives only the logins and secrets. Run again after a failure, it adds no more.
func ScaleUp(ctx context.Context, file *clusterfile.Clusterfile, scale Scale, opts Options) (*Result, error) {
	opts.command = "scale-up"
	opts, logOut := sharingLogins(opts)
	defer logOut()
	now, err := readCurrent(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	current, record := now.file, now.record
	request := &records.Request{Command: fmt.Sprintf("scale-up --masters %q --nodes %q", scale.Masters, scale.Nodes)}
	if record.Request == nil || record.Request.Command != request.Command {
		if current, err = clusterfiles.Grown(current, scale.Masters, scale.Nodes); err != nil {
			return nil, &Error{Code: CodeInvalid, Err: err}
		} else if len(current.Hosts()) == len(record.Nodes) {
			request = nil
		}
	}
	opts.Prune = false
	return apply(ctx, current, opts, func(asked *plan.Request) {
		asked.Command, asked.Basis = request, record
		asked.Needs = func(name string) bool {
			node, recorded := record.Node(name)
			return !recorded || slices.ContainsFunc(listed(scale.Masters+","+scale.Nodes), node.Answers)
		}
	}, nil)
}

// listed returns the names and the single addresses in a value of Scale.
func listed(value string) (entries []string) {
	for entry := range strings.SplitSeq(value, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, clusterfiles.ExpandRange(entry)...)
		}
	}
	return entries
}

// ScaleDown drains nodes and removes them from a cluster. A count takes the newest containers.
// file is as for [ScaleUp]. A node that was removed earlier is no error.
func ScaleDown(ctx context.Context, file *clusterfile.Clusterfile, scale Scale, opts Options) (*Result, error) {
	opts.command = "scale-down"
	opts, logOut := sharingLogins(opts)
	defer logOut()
	now, err := readCurrent(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	current, record := now.file, now.record
	request := &records.Request{Command: fmt.Sprintf("scale-down --masters %q --nodes %q", scale.Masters, scale.Nodes)}
	if record.Request != nil && record.Request.Command == request.Command {
		request = record.Request
	} else {
		masters, mastersErr := chooseNodes(now, scale.Masters, true)
		workers, workersErr := chooseNodes(now, scale.Nodes, false)
		if err := errors.Join(mastersErr, workersErr); err != nil {
			return nil, &Error{Code: CodeInvalid, Err: err}
		}
		request.Nodes = slices.Concat(masters, workers)
	}
	named := sets.New(request.Nodes...)
	goes := func(node records.Node) bool { return node.Leaving || named.Has(node.Name) }
	if !slices.ContainsFunc(record.Masters(), func(node records.Node) bool { return !goes(node) }) {
		return nil, refusal(ctx, "", errors.New("the last master cannot be removed: add another first, or use `slipway reset`"))
	}
	smaller := clusterfiles.Without(current, records.HostsWhere(record.Nodes, goes).Has)
	opts.Prune = false
	return apply(ctx, smaller, opts, func(asked *plan.Request) {
		if asked.Basis, asked.Logins, asked.Remove = record, current, request.Nodes; len(request.Nodes) > 0 {
			asked.Command = request
		}
		asked.Needs = noNode
	}, nil)
}

// chooseNodes returns the names of the masters, or the workers, that a value of Scale means.
func chooseNodes(now current, value string, masters bool) ([]string, error) {
	record, flag, kind := now.record, "--nodes", "workers"
	if masters {
		flag, kind = "--masters", "masters"
	}
	var names []string
	if count, err := strconv.Atoi(strings.TrimSpace(value)); err == nil {
		for _, node := range slices.Backward(record.Nodes) {
			if node.IsMaster() == masters && node.SSH.Address == "" {
				names = append(names, node.Name)
			}
		}
		if count < 0 || count > len(names) {
			return nil, fmt.Errorf("%s: the cluster has %d %s in containers, so %d cannot go", flag, len(names), kind, count)
		}
		return names[:count], nil
	}
	var problems []error
	for _, wanted := range listed(value) {
		others := func(node records.Node) bool { return !node.Answers(wanted) }
		found := slices.DeleteFunc(slices.Concat(record.Nodes, now.unrecorded), others)
		switch {
		case len(found) > 1:
			problems = append(problems, fmt.Errorf("%s: several nodes are at %s: name the node, or add its port", flag, wanted))
		case len(found) == 1 && found[0].IsMaster() != masters:
			problems = append(problems, fmt.Errorf("%s: %s is not one of the %s", flag, wanted, kind))
		case len(found) == 1:
			names = append(names, found[0].Name)
		case len(slices.DeleteFunc(slices.Clone(record.Removed), others)) == 0:
			problems = append(problems, fmt.Errorf("%s: the cluster has no node %s: see `slipway status`", flag, wanted))
		}
	}
	return names, errors.Join(problems...)
}
