package processor

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/slipway/slipway/internal/run"
)

func (h *Health) judgeCertificates(state *run.Cluster, now time.Time) {
	for _, member := range state.All() {
		var expired []string
		files := member.PKI()
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if parsed, err := cert.ParseCertsPEM(files[name]); err == nil && now.After(parsed[0].NotAfter) {
				expired = append(expired, name)
			}
		}
		if len(expired) > 0 && state.Holds(member) {
			h.addf(ProblemCertificate, nameOf(member), "expired: %s; see `slipway certs`", strings.Join(expired, ", "))
		}
	}
}
