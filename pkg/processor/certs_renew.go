package processor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/operations/certificates"
	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// RenewCerts issues a cluster's certificates again from its CAs, also when they have expired, and
// adds sans to the API server's for good. file need have only a name, as from [Find].
func RenewCerts(ctx context.Context, file *clusterfile.Clusterfile, sans []string, opts Options) (*CertsResult, error) {
	if opts.Kubeconfig != "" {
		if err := kubeconfig.Check(opts.Kubeconfig); err != nil {
			return nil, refusal(ctx, "", err)
		}
	}
	ctx, s, err := begin(ctx, file, opts, changing.orDryRun(opts))
	if err != nil {
		return nil, err
	}
	defer s.end()
	err = s.run(ctx, renewalPhases(&certificates.Renewal{SANs: sans}))
	s.journal(ctx, "certs renew", err, sans...)
	var written []string
	var writeErr error
	// Even if some node has failed, the user's old credentials may have expired.
	if s.state.Changed.Load() {
		written, writeErr = s.refreshKubeconfigs(ctx)
	}
	if err != nil {
		return nil, err
	} else if writeErr != nil {
		return nil, &Error{Code: CodeFailed, Err: fmt.Errorf("the certificates are renewed, but a kubeconfig is not; `slipway kubeconfig` prints one: %w", writeErr)}
	}
	for _, warning := range health.Expiring(s.state.Observer.Snapshot(), time.Now()) {
		s.warn(warning)
	}
	result, err := s.listCerts(ctx)
	if err == nil {
		result.Kubeconfigs = written
	}
	return result, err
}

// refreshKubeconfigs writes the chosen file, and those that are known to have the cluster's context.
// With neither, it writes the user's own.
func (s *session) refreshKubeconfigs(ctx context.Context) ([]string, error) {
	own, grant, err := s.operatorAccess()
	if err == nil {
		err = s.bind(ctx, grant)
	}
	if err != nil {
		return nil, err
	}
	note, err := s.home.ReadNote(own.Cluster)
	if err != nil {
		return nil, err
	}
	paths := slices.DeleteFunc(slices.Clone(note.Kubeconfigs), func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, os.ErrNotExist)
	})
	if s.opts.Kubeconfig != "" || len(paths) == 0 {
		paths = append(paths, s.opts.Kubeconfig)
	}
	var written []string
	var failures []error
	for _, path := range paths {
		if path, _, err = kubeconfig.Merge(path, own); err == nil {
			path, err = filepath.Abs(path)
		}
		if failures = append(failures, err); err == nil && !slices.Contains(written, path) {
			written = append(written, path)
		}
	}
	if slices.ContainsFunc(written, func(path string) bool { return !slices.Contains(note.Kubeconfigs, path) }) {
		note.Kubeconfigs = append(slices.Clone(written), slices.DeleteFunc(note.Kubeconfigs, func(path string) bool { return slices.Contains(written, path) })...)
		failures = append(failures, s.home.WriteNote(own.Cluster, note))
	}
	return written, errors.Join(failures...)
}
