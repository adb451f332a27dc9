package processor

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/nodecerts"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// CertsResult describes a cluster's certificates.
type CertsResult struct {
	Name         string        `json:"name"`
	Changed      bool          `json:"changed"`
	Certificates []Certificate `json:"certificates"`
	// Unread names the nodes that could not be asked.
	Unread []string `json:"unread"`
	// Kubeconfigs are the files on this machine that a renewal gave the new credentials.
	Kubeconfigs []string `json:"kubeconfigs,omitempty"`
}

// Certificate is one in a file or a kubeconfig on a node.
type Certificate struct {
	Node   string     `json:"node"`
	Path   string     `json:"path"`
	Status CertStatus `json:"status"`
	// The rest is empty if the file is damaged.
	Subject string    `json:"subject"`
	Issuer  string    `json:"issuer"`
	CA      bool      `json:"ca"`
	Names   []string  `json:"names,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// CertStatus sums a certificate up in a word. Later releases may add more.
type CertStatus string

// The values of CertStatus.
const (
	CertValid CertStatus = "Valid"
	// CertExpiring is one that ends within 90 days or, for a kubelet's, that was not rotated in time.
	CertExpiring CertStatus = "Expiring"
	CertExpired  CertStatus = "Expired"
	CertDamaged  CertStatus = "Damaged"
)

// Certs lists the certificates on every node, and changes nothing. It does not need the API.
func Certs(ctx context.Context, file *clusterfile.Clusterfile, opts Options) (*CertsResult, error) {
	s, _, err := look(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer s.end()
	return s.listCerts(ctx)
}

func (s *session) listCerts(ctx context.Context) (*CertsResult, error) {
	state, report, now := s.state, s.task(), time.Now()
	members := slices.DeleteFunc(slices.Clone(state.Observer.Machines()), func(m *observe.Machine) bool { return !m.Holds() })
	held, failures := make([]*nodecerts.Held, len(members)), make([]error, len(members))
	var group errgroup.Group
	group.SetLimit(defaultConcurrency)
	for i, member := range members {
		if member.Facts == nil {
			failures[i] = whyUnusable(member)
			continue
		}
		group.Go(func() error {
			held[i], failures[i] = nodecerts.Read(ctx, member.Logged(report), &member.Node)
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, refusal(ctx, "", err)
	}

	result := &CertsResult{Name: state.File.Metadata.Name, Changed: state.Changed.Load(), Certificates: []Certificate{}, Unread: []string{}}
	for i, member := range members {
		name := member.NameOrLabel()
		if failures[i] != nil {
			report.Warn(name + ": " + failures[i].Error())
			result.Unread = append(result.Unread, name)
			continue
		}
		for _, found := range held[i].List() {
			cert := describeCert(name, found, now)
			if cert.Status == CertExpiring && found.Path == held[i].Kubelet.Path && !held[i].KubeletOverdue(now) {
				cert.Status = CertValid
			}
			result.Certificates = append(result.Certificates, cert)
		}
		if held[i].KubeletPending || len(held[i].PodsPending) > 0 {
			report.Warn(name + ": a restart is still pending, so old certificates may be in use: run `slipway certs renew`")
		}
	}
	return result, nil
}

func describeCert(node string, found pki.Found, now time.Time) Certificate {
	described, cert := Certificate{Node: node, Path: found.Path, Status: CertDamaged}, found.Cert
	if cert == nil {
		return described
	}
	described.Subject, described.Issuer, described.CA = cert.Subject.CommonName, cert.Issuer.CommonName, cert.IsCA
	described.Names, described.Expires = pki.Names(cert), cert.NotAfter.UTC()
	switch {
	case found.Expired(now):
		described.Status = CertExpired
	case found.Expired(now.Add(pki.Notice)):
		described.Status = CertExpiring
	default:
		described.Status = CertValid
	}
	return described
}
