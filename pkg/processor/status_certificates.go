package processor

import (
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func (s *session) judgeCertificates(health *Health, now time.Time) {
	health.Warnings = append(health.Warnings, s.expiryWarnings(now)...)
	for _, member := range s.cluster.All() {
		var unusable []string
		for _, found := range pki.List(member.PKI()) {
			if found.Cert == nil || found.Expired(now) {
				unusable = append(unusable, found.Path)
			}
		}
		if len(unusable) > 0 && s.cluster.Holds(member) {
			health.addf(ProblemCertificate, nameOf(member), "expired or damaged: %s; see `slipway certs`", strings.Join(unusable, ", "))
		}
	}
}
