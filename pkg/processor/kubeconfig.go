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
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/phases"
)

// Kubeconfig returns an administrator's kubeconfig for the cluster, read from a master.
func Kubeconfig(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]byte, error) {
	ctx, s, err := begin(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	if _, err := s.surveyAndWarn(ctx); err != nil {
		return nil, refusal(ctx, "", err)
	}
	access, err := s.access()
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	if err := s.cluster.API.Ready(ctx); err != nil {
		s.events.emit(Event{Kind: EventWarning, Message: "no master's API server answers: " + err.Error()})
	}
	rendered, err := kubeconfig.Render(access)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	return rendered, nil
}

// endpoint is the host and port at which the user reaches the API.
func (s *session) endpoint() string {
	return cmp.Or(s.cluster.File.Spec.API.Endpoint, s.cluster.Leader.API.Endpoint)
}

// warnIfOutOfReach says so when Slipway got to the API through SSH, and kubectl will not by itself.
func (s *session) warnIfOutOfReach(ctx context.Context) {
	if s.cluster.Leader.Disposable {
		return
	}
	connection, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, "tcp", s.endpoint())
	if err == nil {
		_ = connection.Close()
		return
	}
	s.events.emit(Event{Kind: EventWarning, Message: s.endpoint() + " cannot be reached from here, so kubectl needs a tunnel: " +
		"keep `ssh -N -L 6443:127.0.0.1:6443 " + s.cluster.Leader.Host.Address + "` running, and pass --server https://127.0.0.1:6443"})
}

func (s *session) access() (kubeconfig.Access, error) {
	if s.cluster.Authority == nil {
		return kubeconfig.Access{}, errors.New("no running master has the cluster's credentials: run `slipway apply` to start or finish it")
	}
	leader := s.cluster.Leader
	access, err := kubeconfig.Credentials(leader.PKI()["admin.conf"])
	access.Cluster, access.Server = s.cluster.File.Metadata.Name, "https://"+s.endpoint()
	return access, err
}

// givingAccessEarly has Init end with the kubeconfig, so that kubectl can watch the rest of the run.
func (s *session) givingAccessEarly(pipeline []phases.Phase) []phases.Phase {
	pipeline = slices.Clone(pipeline)
	for i, phase := range pipeline {
		if phase.Name != initName || phase.Do == nil {
			continue
		}
		pipeline[i].Do = func(ctx context.Context, task *phases.Task) error {
			err := phase.Do(ctx, task)
			if err == nil && s.cluster.Initialised.Load() {
				_, _ = s.mergeKubeconfig() // the end of the run does it again, and reports a failure
			}
			return err
		}
	}
	return pipeline
}

// mergeKubeconfig returns the file that it wrote, which it also notes for status and reset.
func (s *session) mergeKubeconfig() (string, error) {
	access, err := s.access()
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
	name := s.cluster.File.Metadata.Name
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
