package controlplane

import (
	"context"
	"maps"
	"net"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// masterPKI describes a master's certificates, which also carry the name that the operator uses.
func masterPKI(task *run.Task) pki.Master {
	member := task.Member()
	spec := task.State().Kubeadm.Master(member.Name, member.Addrs())
	if host, _, err := net.SplitHostPort(member.Endpoint); err == nil && !slices.Contains(spec.APIServerSANs, host) {
		spec.APIServerSANs = append(spec.APIServerSANs, host)
	}
	if record := task.State().Record(); record != nil {
		spec.APIServerSANs = append(spec.APIServerSANs, record.ExtraSANs...)
	}
	return spec
}

// CertificatesLeft reports whether the task's master lacks a certificate, or has one that no longer fits.
func CertificatesLeft(_ context.Context, task *run.Task) (bool, error) {
	authority, member := task.State().Authority, task.Member()
	if authority == nil || member.Client == nil || lacksEncryption(task) {
		return true, nil
	}
	return len(authority.StaleMaster(masterPKI(task), member.PKI())) > 0, nil
}

// IssueCertificates gives the task's master the CA and its own certificates. It makes the CA if the cluster has none.
func IssueCertificates(ctx context.Context, task *run.Task) error {
	state, member := task.State(), task.Member()
	authority, existing := state.Authority, member.PKI()
	var files []infradriver.File
	add := func(issued pki.Files) {
		for _, name := range slices.Sorted(maps.Keys(issued)) {
			if full := path.Join(pki.Dir, name); full != snapshot.CACertPath {
				files = append(files, infradriver.NewFile(full, pki.Mode(name), issued[name]))
			}
		}
	}
	var err error
	if authority == nil {
		if authority, err = pki.NewAuthority(state.Kubeadm.Authority()); err != nil {
			return err
		}
	}
	if member.Client == nil {
		if member != state.Leader {
			files = append(files, infradriver.NewFile(snapshot.JoiningMark, 0o600, nil))
		}
		add(authority.Files())
		// Last, so that a master has either a whole CA or none, and no leaf outlives a lost one.
		files = append(files, infradriver.NewFile(snapshot.CACertPath, 0o644, authority.CACert()))
	}
	leaves, err := authority.IssueMaster(masterPKI(task), existing)
	if err != nil {
		return err
	}
	if lacksEncryption(task) {
		if leaves[pki.EncryptionConfig], err = encryptionFor(ctx, task, authority); err != nil {
			return err
		}
	}
	add(leaves)
	// On this machine, that file is the user's own kubeconfig.
	if admin, issued := leaves["admin.conf"]; issued && !member.Facts.Has(install.RootKubeconfig) && member.Host.Driver != clusterfile.DriverLocal {
		files = append(files, infradriver.NewFile(install.RootKubeconfig, 0o600, admin))
	}
	if err := task.Node().WriteFiles(ctx, files...); err != nil {
		return err
	}
	// Other masters' tasks read these facts, so only the Leader, which goes alone, updates its own.
	if member == state.Leader {
		if ca, found := authority.Files()[pki.EtcdCACert]; found {
			leaves[pki.EtcdCACert] = ca
		}
		member.NoteFiles(leaves)
	}
	if member.Client != nil {
		return nil
	}
	if err = member.Connect(authority); member == state.Leader {
		state.Authority, state.API = authority, member.Client
	}
	return err
}
