package processor

import (
	"fmt"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

// expiryWarnings names what has expired on the surveyed masters, or soon will.
func (s *session) expiryWarnings(now time.Time) []string {
	var warnings []string
	for _, member := range s.cluster.All() {
		if member.Installed(s.cluster.File.Metadata.Name) {
			warnings = append(warnings, warningsOf(member.Label(), pki.List(member.PKI()), now)...)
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
