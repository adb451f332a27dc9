package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// nextHistory adds the Clusterfile to the cluster's history. It refuses one that takes back changes
// which its author has not seen.
func (p *planner) nextHistory() (history.History, error) {
	previous := p.live
	if previous == nil {
		return nil, nil
	}
	// A file that was made from the record cannot be older than it.
	trusted := p.request.Revert || p.request.Basis != nil
	applied, err := previous.Applied()
	if err != nil && trusted {
		return previous.History, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w\nwithout it, Slipway cannot tell whether your Clusterfile is out of date: if it is current, pass --revert", err)
	}
	// A node that has been forgotten, or is half removed, is gone whatever the file says.
	staying := records.HostsWhere(previous.Nodes, func(node records.Node) bool { return !node.Leaving })
	gone := func(host clusterfile.Host) bool { return !staying.Has(host) }
	postponed := records.HostsNamed(previous.Nodes, p.Postponed())
	edit, err := history.Compare(previous.UID, clusterfiles.Without(applied, gone), clusterfiles.Without(p.File, postponed.Has))
	if err != nil {
		return nil, err
	}
	if undone := previous.History.Undone(edit, p.request.Seen); len(undone) > 0 && !trusted {
		return nil, fmt.Errorf("this Clusterfile is older than the cluster, and would:\n- %s\n"+
			"get the current one with `slipway status -f THIS_FILE -o clusterfile`, or pass --revert to undo these on purpose", strings.Join(undone, "\n- "))
	}
	return previous.History.After(edit, p.request.Now), nil
}

// historySince counts the restore as an edit of a record's Clusterfile.
func historySince(earlier *records.Record, file *clusterfile.Clusterfile, now time.Time) (history.History, error) {
	applied, err := earlier.Applied()
	if err != nil {
		return earlier.History, nil //nolint:nilerr // a damaged record must not stand in the way of its cure
	}
	edit, err := history.Compare(earlier.UID, applied, file)
	return earlier.History.After(edit, now), err
}
