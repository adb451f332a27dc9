package processor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/operations/restore"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// BackedUpClusterfile returns the Clusterfile in a backup, for a [Restore] onto the hosts that the
// cluster had then. Logins are those that this machine last used for the cluster.
func BackedUpClusterfile(ctx context.Context, path string, opts Options) (*clusterfile.Clusterfile, error) {
	record, err := backupfile.RecordIn(path, opts.backupKeys(clusterfile.Backup{}))
	if err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	local, err := Find(ctx, record.Name, opts)
	if err != nil {
		return nil, err
	}
	file, err := completed(record, local, "a backup")
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	// Going back to a time before backups were encrypted must not end that.
	if local.Spec.Backup.Encrypts() {
		file.Spec.Backup = local.Spec.Backup
	}
	if node, has := record.NodeAt(records.Login{Address: clusterfile.LocalAddress}); has && !isThisMachine(node) {
		return nil, refusal(ctx, "", fmt.Errorf("the backup's node %s has local: true, and had other addresses than this machine: to install Kubernetes here, pass a Clusterfile with -f", node.Name))
	}
	return file, nil
}

func isThisMachine(node records.Node) bool {
	own, _ := net.InterfaceAddrs() // with none, it is not
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		return slices.ContainsFunc(node.Addresses, func(recorded netip.Prefix) bool { return recorded.String() == address.String() })
	})
}

// Restore makes file's hosts the cluster that the backup at path holds. They may be fresh or its
// old ones; [Options.Confirm] is shown those whose present cluster would be replaced. It can be cut
// off at any moment, and starts over when it is run again.
func Restore(ctx context.Context, file *clusterfile.Clusterfile, path string, opts Options) (*Result, error) {
	if err := kubeconfig.Check(opts.Kubeconfig); err != nil {
		return nil, refusal(ctx, "", err)
	}
	opts, logOut := sharingLogins(opts)
	defer logOut()
	archive, err := backupfile.Open(path, opts.backupKeys(file.Spec.Backup))
	if err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	defer archive.Close()
	if opts.twin {
		archive.Record.Name = file.Metadata.Name
	}
	archive.Record.Revocations = archive.Record.Revocations.With(home.Find(opts.Home).Revocations(archive.Record.UID))
	planned, err := restoreData(ctx, file, archive, opts)
	if err != nil || opts.DryRun {
		return planned, err
	}
	opts.Prune, opts.Revert, opts.command = false, true, "restore the backup of "+archive.Created.UTC().Format(time.RFC3339)
	opts.restored = true
	// Applications may need volumes that are still to be put back.
	lacking := plan.Uncovered(archive.PersistentVolumes, archive.Volumes)
	result, err := apply(ctx, file, opts, func(request *plan.Request) {
		request.AllApps = !opts.NoVolumes && len(lacking.Own)+len(lacking.Other) == 0
	}, nil)
	if failure, failed := errors.AsType[*Error](err); errors.Is(err, errVolumesMissing) {
		failure.Err = fmt.Errorf("%w\nthe backup's objects are back; it has not brought the data of these", failure.Err)
	} else if failed {
		failure.Code, failure.Err = CodeFailed, fmt.Errorf("%w\nthe backup's data is back; `slipway apply` does the rest", failure.Err)
	} else if err == nil {
		result.Changed = true
	}
	return result, err
}

// restoreData ends with the first master serving the backup's data. Only a dry run has a result.
func restoreData(ctx context.Context, file *clusterfile.Clusterfile, archive *backupfile.Archive, opts Options) (*Result, error) {
	ctx, s, err := begin(ctx, file, opts, withoutMajority.orDryRun(opts))
	if err != nil {
		return nil, err
	}
	defer s.end()
	for _, host := range file.Hosts() {
		s.announce(host)
	}
	if images := archive.Record.Images; len(images) > 0 {
		s.state.Store.DefaultBase = func(context.Context) (string, error) { return images[0].Name, nil }
	}
	// The cluster's local lock guards this name, and the next restore replaces what a killed one left.
	scratch := filepath.Join(s.home.Cache(), "restore", file.Metadata.Name+".db")
	if !opts.DryRun {
		defer func() { _ = os.Remove(scratch) }()
	}
	if err := s.run(ctx, restorePhases(&restore.Restoration{Archive: archive, Scratch: scratch})); err != nil {
		s.afterFailure(ctx, err)
		return nil, err
	} else if !opts.DryRun {
		s.noteHosts()
		return nil, nil
	}
	result := s.describe(s.state.Now(ctx))
	result.Plan = append(workOf(s.runner.Left()), Work{Phase: "Apply", What: "join the other nodes"})
	return result, nil
}

func (o Options) backupKeys(settings clusterfile.Backup) backupfile.Keys {
	if o.PassphraseFile != "" {
		settings = clusterfile.Backup{PassphraseFile: o.PassphraseFile}
	}
	return backupfile.Keys{Identities: o.Identities, Key: o.key, Passphrase: settings.Passphrase, Prompt: o.Prompt}
}
