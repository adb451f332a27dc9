package controlplane

import (
	"context"
	"path"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

func lacksEncryption(task *run.Task) bool {
	return task.State().Kubeadm.EncryptsSecrets() && len(task.Member().PKI()[pki.EncryptionConfig]) == 0
}

// encryptionFor prefers a file that exists, to which the user may have added keys.
func encryptionFor(task *run.Task, authority *pki.Authority) []byte {
	state := task.State()
	restored := state.Request.Backup
	if restored != nil && restored.Encryption != nil {
		return restored.Encryption
	}
	for _, master := range append([]*run.Member{state.Leader}, state.Members()...) {
		if content := master.PKI()[pki.EncryptionConfig]; len(content) > 0 && master.HasCA && restored == nil {
			return content
		}
	}
	// No API server of a running cluster may write what another cannot read yet.
	return authority.Encryption(state.Record().Secrets == records.Encrypted || restored != nil)
}

// WriteEncryption gives the task's master the key for Secrets, if it lacks that.
func WriteEncryption(ctx context.Context, task *run.Task) error {
	if !lacksEncryption(task) {
		return nil
	}
	return task.Node().WriteFiles(ctx, EncryptionFile(encryptionFor(task, task.State().Authority)))
}

// EncryptionFile is that key as a master keeps it.
func EncryptionFile(content []byte) infradriver.File {
	return infradriver.NewFile(path.Join(pki.Dir, pki.EncryptionConfig), 0o600, content)
}
