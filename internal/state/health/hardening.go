package health

import (
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func (r *Report) checkHardening(snap *snapshot.Snapshot) {
	record := snap.Record
	switch {
	case record == nil:
	case !record.Hardened:
		r.Warnings = append(r.Warnings, "the cluster lacks the safe defaults, such as encrypted Secrets: `slipway apply` turns them on")
	case record.Secrets == records.Encrypting:
		r.Warnings = append(r.Warnings, "etcd still holds Secrets in the clear: `slipway apply` encrypts them")
	case record.Secrets == records.Encrypted:
		for _, node := range snap.Nodes {
			if node.Host.IsMaster() && node.Holds() && node.Established() && len(node.PKI()[pki.EncryptionConfig]) == 0 {
				r.addDrift(node.NameOrLabel(), "the key for Secrets is missing, so the API server would not start again")
			}
		}
	}
}
