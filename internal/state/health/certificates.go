package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/state/snapshot"
)

func (r *Report) checkCertificates(snap *snapshot.Snapshot, now time.Time) {
	r.Warnings = append(r.Warnings, Expiring(snap, now)...)
	for _, node := range snap.Nodes {
		var unusable []string
		for _, found := range pki.List(node.PKI()) {
			if found.Cert == nil || found.Expired(now) {
				unusable = append(unusable, found.Path)
			}
		}
		if len(unusable) > 0 && node.Holds() {
			r.addf(Certificate, node.NameOrLabel(), "expired or damaged: %s; see `slipway certs`", strings.Join(unusable, ", "))
		}
		for _, found := range kubeletCert(snap, node) {
			if found.Expired(now) || !found.SignedBy(snap.Authority.CACert()) {
				r.addf(Certificate, node.NameOrLabel(), "the API server does not trust kubelet's serving certificate, so logs and exec fail; `slipway apply` repairs it")
			}
		}
	}
}

// kubeletCert has the serving certificate of a running node, if Slipway issues those.
func kubeletCert(snap *snapshot.Snapshot, node *snapshot.Node) []pki.Found {
	if snap.Record == nil || !snap.Record.KubeletCerts || snap.Authority == nil || !node.Started() || !node.Holds() {
		return nil
	}
	return []pki.Found{pki.InPEM(pki.KubeletCertPath, node.Facts.Contents[pki.KubeletCertPath])}
}

// Expiring names what has expired on the nodes, or soon will.
func Expiring(snap *snapshot.Snapshot, now time.Time) (warnings []string) {
	for _, node := range snap.Nodes {
		if node.Installed() {
			warnings = append(warnings, warningsOf(node.Label(), append(pki.List(node.PKI()), kubeletCert(snap, node)...), now)...)
		}
	}
	return warnings
}

// warningsOf gives a line for each CA, and one for all the leaves, which tend to end together.
func warningsOf(node string, list []pki.Found, now time.Time) []string {
	ending := func(found pki.Found) string {
		verb := "expires"
		if found.Expired(now) {
			verb = "expired"
		}
		return fmt.Sprintf("%s: %s %s on %s", node, found.Path, verb, found.Cert.NotAfter.UTC().Format(time.DateOnly))
	}
	var warnings []string
	var leaves []pki.Found
	for _, found := range list {
		switch {
		case found.Cert == nil || found.Cert.NotAfter.After(now.Add(pki.Notice)):
		case found.Cert.IsCA:
			warnings = append(warnings, ending(found)+", and no certificate outlives its CA: replace the CA, which Slipway does not do")
		default:
			leaves = append(leaves, found)
		}
	}
	if len(leaves) == 0 {
		return warnings
	}
	text := ending(slices.MinFunc(leaves, func(a, b pki.Found) int { return a.Cert.NotAfter.Compare(b.Cert.NotAfter) }))
	if len(leaves) > 1 {
		text += fmt.Sprintf(", the first of %d that are due", len(leaves))
	}
	return append(warnings, text+": run `slipway certs renew`")
}
