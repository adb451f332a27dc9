package processor

import (
	"cmp"
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Kubeconfig returns an administrator's kubeconfig for the cluster, read from a master.
func Kubeconfig(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]byte, error) {
	s, snap, err := look(ctx, file, opts)
	if err != nil {
		return nil, err
	}
	defer s.end()
	access, err := s.access(snap.Leader, snap.Record)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	if !snap.Leader.Serves {
		s.warn("no master's API server answers")
	}
	rendered, err := kubeconfig.Render(access)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return rendered, nil
}

// endpoint is the host and port at which the user reaches the API.
func (s *session) endpoint(leader *snapshot.Node, record *records.Record) string {
	return cmp.Or(s.state.File.Spec.API.Endpoint, record.SharedEndpoint(), leader.Endpoint)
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

func (s *session) access(leader *snapshot.Node, record *records.Record) (kubeconfig.Access, error) {
	if leader == nil || !leader.HasCA {
		return kubeconfig.Access{}, errors.New("no running master has the cluster's credentials: run `slipway apply` to start or finish it")
	}
	access, err := kubeconfig.Credentials(leader.PKI()["admin.conf"])
	access.Cluster, access.Server = s.state.File.Metadata.Name, "https://"+s.endpoint(leader, record)
	return access, err
}

// mergeKubeconfig returns the file that it wrote, which it also notes for status and reset.
func (s *session) mergeKubeconfig() (string, error) {
	access, err := s.access(&s.state.Leader.Node, s.state.Record())
	if err != nil {
		return "", err
	}
	written, _, err := kubeconfig.Merge(s.opts.Kubeconfig, access)
	if err != nil {
		return "", err
	}
	if written, err = filepath.Abs(written); err != nil {
		return "", err
	}
	note, err := s.home.ReadNote(access.Cluster)
	if err != nil || slices.Index(note.Kubeconfigs, written) == 0 {
		return written, err
	}
	others := slices.DeleteFunc(note.Kubeconfigs, func(path string) bool { return path == written })
	note.Kubeconfigs = append([]string{written}, others...)
	return written, s.home.WriteNote(access.Cluster, note)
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
