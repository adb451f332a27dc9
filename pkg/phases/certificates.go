package phases

import (
	"context"
	"maps"
	"net"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

// masterPKI describes a master's certificates, which also carry the name that the operator uses.
func masterPKI(task *run.Task) pki.Master {
	member := task.Member()
	spec := task.Cluster().Kubeadm.Master(member.Name(), member.Addrs())
	if host, _, err := net.SplitHostPort(member.API.Endpoint); err == nil && !slices.Contains(spec.APIServerSANs, host) {
		spec.APIServerSANs = append(spec.APIServerSANs, host)
	}
	if record := task.Cluster().Record; record != nil {
		spec.APIServerSANs = append(spec.APIServerSANs, record.ExtraSANs...)
	}
	return spec
}

func certificatesLeft(_ context.Context, task *run.Task) (bool, error) { //nolint:unparam // the shape of a step's test
	authority, member := task.Cluster().Authority, task.Member()
	if authority == nil || member.Client == nil {
		return true, nil
	}
	return len(authority.StaleMaster(masterPKI(task), member.PKI())) > 0, nil
}

func issueCertificates(ctx context.Context, task *run.Task) error {
	state, member := task.Cluster(), task.Member()
	authority, existing := state.Authority, member.PKI()
	var files []infradriver.File
	add := func(issued pki.Files) {
		for _, name := range slices.Sorted(maps.Keys(issued)) {
			if full := path.Join(pki.Dir, name); full != run.CACertPath {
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
			files = append(files, infradriver.NewFile(run.JoiningMark, 0o600, nil))
		}
		add(authority.Files())
		// Last, so that a master has either a whole CA or none, and no leaf outlives a lost one.
		files = append(files, infradriver.NewFile(run.CACertPath, 0o644, authority.CACert()))
	}
	leaves, err := authority.IssueMaster(masterPKI(task), existing)
	if err != nil {
		return err
	}
	add(leaves)
	if admin, issued := leaves["admin.conf"]; issued && !member.Facts.Has(install.RootKubeconfig) {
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
		for name, content := range leaves {
			member.Facts.Contents[path.Join(pki.Dir, name)] = content
		}
	}
	if member.Client != nil {
		return nil
	}
	if err = member.Connect(authority); member == state.Leader {
		state.Authority, state.API = authority, member.Client
	}
	return err
}
