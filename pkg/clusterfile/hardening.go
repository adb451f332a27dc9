package clusterfile

import "github.com/slipway/slipway/internal/cluster/kubeadm"

// Profile names a set of controls beyond the safe defaults.
type Profile string

// ProfileCIS follows the CIS benchmark for Kubernetes. It is no certification.
const ProfileCIS Profile = "cis"

func profileNames() []string { return []string{string(ProfileCIS)} }

func (p *Profile) parse(text string) error { return choose(p, "profile", text, profileNames()) }

func (s *Spec) validateHardening(r *report) {
	validateChoice(s.Profile, "profile", profileNames(), "spec.profile", r)
	if s.API.AuditPolicy == "" {
		return
	}
	if err := kubeadm.CheckAuditPolicy(s.API.AuditPolicy); err != nil {
		r.add("spec.api.auditPolicy", "%v", err)
	}
}
