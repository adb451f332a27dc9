package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Data returns an error if the cluster cannot work again, or cannot be changed, until its data, its CA or its record is back.
func Data(snap *snapshot.Snapshot) error {
	record, lost := snap.Record, snap.Lost()
	if snap.Err != nil {
		return snap.Err
	} else if record != nil && record.Restoring {
		return records.ErrRestoring
	} else if err := DataLost(snap); err != nil {
		return err
	} else if record == nil {
		return recordLost(snap)
	} else if len(lost) == 0 || 2*len(lost) < len(record.Masters()) || snap.Leader.Votes {
		return nil
	}
	return fmt.Errorf("etcd has no majority, because its data is lost on %d of %d masters (%s): go on with the copy that is left, by `slipway restore --from %s`",
		len(lost), len(record.Masters()), describeLosses(lost), snap.Leader.NameOrLabel())
}

// DataLost returns an error if no master that can be reached has the cluster's data.
func DataLost(snap *snapshot.Snapshot) error {
	lost := snap.Lost()
	if len(lost) == 0 || (snap.Leader.Loss == "" && snap.Leader.Established()) {
		return nil
	}
	if snap.Leader.Salvageable() {
		return fmt.Errorf("the cluster's data is lost on disk (%s), and lasts only while that etcd runs: "+
			"save it now with `slipway backup`, and give that to `slipway restore`", describeLosses(lost))
	}
	var absent []string
	for _, node := range snap.Nodes {
		if node.Host.IsMaster() && node.Facts == nil && node.Power != infradriver.Absent {
			absent = append(absent, node.Label())
		}
	}
	if len(absent) > 0 {
		return fmt.Errorf("the cluster's data is lost on every master that can be reached (%s): bring back %s, or else go back to a backup with `slipway restore`",
			describeLosses(lost), strings.Join(absent, " and "))
	}
	return fmt.Errorf("the cluster's data is lost (%s): bring it back from a backup with `slipway restore`, or from a snapshot that `slipway backup list` shows", describeLosses(lost))
}

func describeLosses(lost []*snapshot.Node) string {
	var problems problem.List
	for _, node := range lost {
		problems.Addf(node.Label(), "%s", node.Loss)
	}
	return strings.Join(problems.Lines(), "; ")
}

// recordLost tells a cluster that has no sound copy of its record from one that is yet to be made.
func recordLost(snap *snapshot.Snapshot) error {
	var problems problem.List
	for _, node := range snap.Nodes {
		problems.Add(node.Label(), node.RecordErr)
	}
	if len(problems) == 0 {
		return nil
	}
	problems.Add("", snap.SecretErr)
	return fmt.Errorf("no sound copy of the cluster's record can be read (%s): bring up another master or the API, "+
		"or put record.json from a backup in that file's place", strings.Join(problems.Lines(), "; "))
}

// Backup returns an error unless some master has what a backup needs.
func Backup(snap *snapshot.Snapshot) error {
	switch lost := DataLost(snap); {
	case snap.Err != nil || (snap.Record == nil && Data(snap) != nil):
		return Data(snap)
	case snap.Record != nil && snap.Record.Restoring:
		return records.ErrRestoring
	case lost != nil && !snap.Leader.Salvageable():
		return lost
	}
	return Established(snap)
}

// Established returns an error unless the leading master has served, and has the record and the CA.
func Established(snap *snapshot.Snapshot) error {
	if snap.Record == nil || snap.Authority == nil || !snap.Leader.Established() {
		return errors.New("no running master has a usable CA and a finished control plane: see `slipway status` and `slipway certs`")
	}
	return nil
}

// checkData reports whether the cluster has its data.
func (r *Report) checkData(snap *snapshot.Snapshot) bool {
	lost := Data(snap)
	if lost != nil {
		kind := API
		if len(snap.Lost()) > 0 && !errors.Is(lost, records.ErrRestoring) {
			kind = Etcd
		}
		r.addf(kind, "", "%v", lost)
	}
	for _, master := range snap.Lost() {
		if lost != nil {
			r.addf(Etcd, master.NameOrLabel(), "%s", master.Loss)
		} else {
			r.addf(Etcd, master.NameOrLabel(), "%s; `slipway apply` joins this master again, with the others' data", master.Loss)
		}
	}
	for _, fault := range snap.Etcd.Problems {
		if i := slices.IndexFunc(snap.Nodes, func(n *snapshot.Node) bool { return n.Label() == fault.Node }); i >= 0 {
			fault.Node = snap.Nodes[i].NameOrLabel()
		}
		r.addf(Etcd, fault.Node, "%s", fault.Message)
	}
	return lost == nil
}

// checkCopies finds the damaged copies of the record and the CA, of which a sound one is enough to go on with.
func (r *Report) checkCopies(snap *snapshot.Snapshot) {
	for _, node := range snap.Nodes {
		for _, err := range []error{node.RecordErr, node.CAErr} {
			if err != nil {
				r.addDrift(node.NameOrLabel(), brief(err))
			}
		}
		if node.Examination == nil || node.Examination.Facts == nil || node.Loss != "" {
			continue
		}
		if manifest, found := node.Examination.Facts.Contents[staticpod.Etcd.Manifest()]; found && !revision.Protected(manifest) {
			r.Warnings = append(r.Warnings, node.NameOrLabel()+" would found an empty cluster if it lost etcd's data: `slipway apply` protects it")
		}
	}
	if snap.SecretErr != nil {
		r.addDrift("", brief(snap.SecretErr))
	}
}

// Serves returns an error unless the API answers with the cluster's data.
func Serves(snap *snapshot.Snapshot) error {
	if err := cmp.Or(Data(snap), Quorum(snap), Established(snap), snap.API.Err); err != nil || snap.API.Answers {
		return err
	}
	return errors.New("no master's API server answers: see `slipway status`")
}
