package processor

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Kubeconfig returns an administrator's kubeconfig for the cluster, in the name of whoever runs this program. [Revoke] ends it.
func Kubeconfig(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]byte, error) {
	s, snap, err := look(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer s.end()
	s.task().Adopt(plan.KeepAll(file, snap))
	own, grant, err := s.operatorAccess()
	if err == nil && snap.API.Answers {
		err = grant.Bind(ctx, s.state.API)
	} else if err == nil {
		s.warn("no master's API server answers; if " + grant.Name + " has had no kubeconfig before, run this again once one does")
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	rendered, err := kubeconfig.Render(own)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return rendered, nil
}

// endpoint is the host and port at which the user reaches the API.
func (s *session) endpoint(leader *snapshot.Node, record *records.Record) string {
	own := leader.Endpoint
	if node, recorded := record.Node(leader.Name); recorded && leader.Host.Driver == clusterfile.DriverLocal && len(node.Addresses) > 0 {
		own = netip.AddrPortFrom(node.Addresses[0].Addr(), pki.APIPort).String()
	}
	return cmp.Or(s.state.File.Spec.API.Endpoint, record.SharedEndpoint(), own)
}

// warnIfOutOfReach says so when Slipway got to the API through SSH, and kubectl will not by itself.
func (s *session) warnIfOutOfReach(ctx context.Context) {
	leader := &s.state.Leader.Node
	if leader.Disposable {
		return
	}
	endpoint := s.endpoint(leader, s.state.Record())
	connection, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, "tcp", endpoint)
	if err == nil {
		_ = connection.Close()
		return
	}
	s.warn(endpoint + " cannot be reached from here, so kubectl needs a tunnel: " +
		"keep `ssh -N -L 6443:127.0.0.1:6443 " + leader.Host.Address + "` running, and pass --server https://127.0.0.1:6443")
}

// accessFor issues a grant's certificate, for the address at which the user reaches the API.
func (s *session) accessFor(grant access.Grant, validity time.Duration) (made kubeconfig.Access, err error) {
	state := s.state
	if state.Authority == nil || state.Record() == nil {
		return made, errors.New("no running master has the cluster's credentials: run `slipway apply` to start or finish it")
	}
	made = kubeconfig.Access{
		Cluster: state.File.Metadata.Name, Server: "https://" + s.endpoint(&state.Leader.Node, state.Record()), CA: state.Authority.CACert(), Namespace: grant.Namespace,
	}
	made.ClientCert, made.ClientKey, err = state.Authority.Client(grant.User, nil, validity)
	return made, err
}

// operatorAccess lasts as long as the cluster's other certificates. It has rights once its grant is bound.
func (s *session) operatorAccess() (kubeconfig.Access, access.Grant, error) {
	record := cmp.Or(s.state.Record(), &records.Record{})
	applied, _ := record.AppliedOrEmpty() // the default will do
	name := access.Operator()
	// A twin may have the real cluster's CA, where this name has no role.
	if note, _ := s.home.ReadNote(s.state.File.Metadata.Name); note.Twin {
		name = "in-a-twin"
	}
	grant := access.OfOperator(name, record.Revocations)
	made, err := s.accessFor(grant, cmp.Or(applied.Spec.PKI.Validity.Duration(), 365*24*time.Hour))
	return made, grant, err
}

// mergeKubeconfig returns the file that it wrote, which it also notes for status and reset. That keeps a certificate that is still good.
func (s *session) mergeKubeconfig(ctx context.Context) (string, error) {
	own, grant, err := s.operatorAccess()
	if err != nil {
		return "", err
	}
	own.Renews = func(cert []byte) bool { return grant.Renews(cert, own.CA, time.Now()) }
	if err := s.bind(ctx, grant); err != nil {
		return "", err
	}
	written, _, err := kubeconfig.Merge(s.opts.Kubeconfig, own)
	if err != nil {
		return "", err
	}
	if written, err = filepath.Abs(written); err != nil {
		return "", err
	}
	note, err := s.home.ReadNote(own.Cluster)
	if err != nil || slices.Index(note.Kubeconfigs, written) == 0 {
		return written, err
	}
	others := slices.DeleteFunc(note.Kubeconfigs, func(path string) bool { return path == written })
	note.Kubeconfigs = append([]string{written}, others...)
	return written, s.home.WriteNote(own.Cluster, note)
}

// bind also works after an interruption, when kubectl helps to find out how far the run has got.
func (s *session) bind(ctx context.Context, grant access.Grant) error {
	if s.state.API == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return grant.Bind(ctx, s.state.API)
}

// removeKubeconfig takes the cluster's context out of every file that is known to have it.
func (s *session) removeKubeconfig() (changed bool, err error) {
	name := s.state.File.Metadata.Name
	note, err := s.home.ReadNote(name)
	if err != nil {
		return false, err
	}
	var failures []error
	for _, path := range append(note.Kubeconfigs, s.opts.Kubeconfig) {
		removed, err := kubeconfig.Remove(path, name)
		changed, failures = changed || removed, append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return changed, err
	}
	return changed, s.home.RemoveNote(name)
}
