package plan

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
)

// planHardening gives a running cluster the safe defaults only while that risks nothing. Nobody has asked for
// the restarts, so they must not cost the quorum, hold a repair up, or leave a kubelet that cannot be verified.
func (p *planner) planHardening() {
	if p.live == nil || p.live.Hardened {
		p.hardened = true
		return
	}
	p.hardened = p.AsksForHardening() || (p.canSpareAMaster() && !slices.ContainsFunc(p.Nodes, (*Node).IsAway))
	if p.Hardens = p.hardened; !p.hardened {
		p.warn("the cluster lacks the safe defaults, such as encrypted Secrets: it gets them from the first `slipway apply` that reaches every node and finds the masters healthy")
	}
}

// encryption says how far Slipway's key covers the Secrets when the run begins.
func (p *planner) encryption() records.Encryption {
	switch before := p.earlier(); {
	case !p.Kubeadm.EncryptsSecrets():
		return ""
	case before == nil || before.Secrets == records.Encrypted:
		return records.Encrypted
	}
	return records.Encrypting
}

// checkEncryption refuses a file of the user's own that could not read what Slipway's key has encrypted.
func checkEncryption(p *planner) (problems problem.List) {
	own, ours := p.OwnEncryption(), p.Leader.PKI()[pki.EncryptionConfig]
	if p.live == nil || p.live.Secrets == "" || !p.Leader.Established() || p.Kubeadm.EncryptsSecrets() || ours == nil {
		return nil
	}
	given, err := p.CopyAt(own)
	if given == nil {
		given = p.Leader.Facts.Contents[own]
	}
	lacking, parseErr := backupfile.LackingKeys(ours, given)
	if problems.Add("", errors.Join(err, parseErr)); len(lacking) > 0 {
		problems.Addf("", "the cluster's Secrets are encrypted with a key (%s) that the file of --%s lacks: add it, after your own, from %s on a master",
			strings.Join(lacking, ", "), backupfile.EncryptionFlag, path.Join(pki.Dir, pki.EncryptionConfig))
	}
	return problems
}
