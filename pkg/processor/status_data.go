package processor

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
)

// checkData reports whether the cluster has its data. If not, nothing that apply does would help.
func (h *Health) checkData(ctx context.Context, state *run.Cluster, record *records.Record) bool {
	faults := state.CheckEtcd(ctx, record)
	lost := state.CheckData(record)
	if lost != nil {
		kind := ProblemAPI
		if len(state.LostMasters()) > 0 && (record == nil || !record.Restoring) {
			kind = ProblemEtcd
		}
		h.addf(kind, "", "%v", lost)
	}
	for _, master := range state.LostMasters() {
		if lost != nil {
			h.addf(ProblemEtcd, nameOf(master), "%s", master.Loss)
		} else {
			h.addf(ProblemEtcd, nameOf(master), "%s; `slipway apply` joins this master again, with the others' data", master.Loss)
		}
	}
	for _, fault := range faults {
		if i := slices.IndexFunc(state.All(), func(m *run.Member) bool { return m.Label() == fault.Node }); i >= 0 {
			fault.Node = nameOf(state.All()[i])
		}
		h.addf(ProblemEtcd, fault.Node, "%s", fault.Message)
	}
	return lost == nil
}

// checkCopies finds the damaged copies of the record and the CA, of which a sound one is enough to go on with.
func (h *Health) checkCopies(state *run.Cluster, examined []examination) {
	for _, member := range state.All() {
		for _, err := range []error{member.RecordErr, member.CAErr} {
			if err != nil {
				h.addDrift(nameOf(member), brief(err))
			}
		}
	}
	if state.SecretErr != nil {
		h.addDrift("", brief(state.SecretErr))
	}
	for _, each := range examined {
		if each.known == nil || each.member.Loss != "" {
			continue
		}
		if manifest, found := each.known.Contents[staticpod.Etcd.Manifest()]; found && !revision.Protected(manifest) {
			h.Warnings = append(h.Warnings, nameOf(each.member)+" would found an empty cluster if it lost etcd's data: `slipway apply` protects it")
		}
	}
}

func (h *Health) checkVolumes(ctx context.Context, state *run.Cluster) {
	missing, err := state.MissingVolumes(ctx)
	if err != nil {
		h.addf(ProblemVolume, "", "the volumes cannot be checked: %s", brief(err))
	}
	for _, problem := range missing {
		h.addf(ProblemVolume, problem.Node, "%s", problem.Message)
	}
}
