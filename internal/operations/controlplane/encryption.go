package controlplane

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

func lacksEncryption(task *run.Task) bool {
	return task.State().Kubeadm.EncryptsSecrets() && len(task.Member().PKI()[pki.EncryptionConfig]) == 0
}

// encryptionFor prefers a file that exists, to which the user may have added keys.
func encryptionFor(ctx context.Context, task *run.Task, authority *pki.Authority) ([]byte, error) {
	state := task.State()
	restored := state.Request.Backup
	if restored != nil && restored.Encryption != nil {
		return restored.Encryption, nil
	}
	for _, master := range append([]*run.Member{state.Leader}, state.Members()...) {
		if content := master.PKI()[pki.EncryptionConfig]; len(content) > 0 && master.HasCA && restored == nil {
			return content, nil
		}
	}
	if dataDir := state.Kubeadm.EtcdDataDir(); dataDir != "" && restored == nil && task.Member().Established() {
		used, err := etcd.EncryptionKeys(ctx, task.Node(), dataDir)
		if err != nil {
			return nil, err
		}
		if used = slices.DeleteFunc(used, func(name string) bool { return name == pki.EncryptionKey }); len(used) > 0 {
			return nil, fmt.Errorf("etcd holds Secrets under keys of your own (%s), which no master has in %s: put that file there, from encryption.yaml in a backup",
				strings.Join(used, ", "), path.Join(pki.Dir, pki.EncryptionConfig))
		}
	}
	// No API server of a running cluster may write what another cannot read yet.
	return authority.Encryption(state.Record().Secrets == records.Encrypted || restored != nil), nil
}

// WriteEncryption gives the task's master the key for Secrets, if it lacks that.
func WriteEncryption(ctx context.Context, task *run.Task) error {
	if !lacksEncryption(task) {
		return nil
	}
	content, err := encryptionFor(ctx, task, task.State().Authority)
	if err != nil {
		return err
	}
	return task.Node().WriteFiles(ctx, EncryptionFile(content))
}

// EncryptionFile is that key as a master keeps it.
func EncryptionFile(content []byte) infradriver.File {
	return infradriver.NewFile(path.Join(pki.Dir, pki.EncryptionConfig), 0o600, content)
}
