package upgrade

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

// encryptSecrets follows the turns, in which each API server has learnt to read with the key. Now each
// learns to write with it, and then every Secret is written again.
func encryptSecrets(_ context.Context, task *run.Task) (steps run.Steps, _ error) {
	state := task.State()
	if state.Record().Secrets != records.Encrypting || state.Authority == nil {
		return nil, nil
	}
	// The others get the leader's file when they join.
	masters := state.Those(func(m *run.Member) bool {
		_, recorded := state.Record().Node(m.Name)
		return m.Host.IsMaster() && recorded && (m.Facts == nil && m.Intent != plan.Add || m.Started())
	})
	if task.Planning() {
		steps.Note(plan.Alter, "encrypt the Secrets in etcd (restarts each API server once more)")
		return steps, nil
	}
	if i := slices.IndexFunc(masters, func(m *run.Member) bool { return !readsWithKey(state, m) }); i >= 0 {
		task.Warn("etcd holds Secrets in the clear until an apply finds " + masters[i].Label() + " healthy, or gone")
		return nil, nil
	}
	for _, master := range masters {
		if bytes.Equal(master.PKI()[pki.EncryptionConfig], state.Authority.Encryption(false)) || master.Has(staticpod.APIServer.Mark().Path) {
			steps.Add("have the API server of "+master.Name+" encrypt", func(ctx context.Context) error { return startEncrypting(ctx, task.For(master)) })
		}
	}
	steps.Add("encrypt the Secrets in etcd", func(ctx context.Context) error { return rewriteSecrets(ctx, task, masters) })
	return steps, nil
}

// readsWithKey reports whether a master has had its turn, and can restart.
func readsWithKey(state *run.State, master *run.Member) bool {
	runs, err := revision.Read(master.Facts)
	return err == nil && master.Err == nil && master.Intent.TakesPart() && master.Established() && master.RunsKubelet() &&
		runs == state.Revision(true) && len(master.PKI()[pki.EncryptionConfig]) > 0
}

func startEncrypting(ctx context.Context, task *run.Task) error {
	state, master := task.State(), task.Member()
	if err := awaitMasters(ctx, task, nil); err != nil {
		return err
	}
	if bytes.Equal(master.PKI()[pki.EncryptionConfig], state.Authority.Encryption(false)) {
		encrypting := state.Authority.Encryption(true)
		if err := task.Node().WriteFiles(ctx, staticpod.APIServer.Mark(), controlplane.EncryptionFile(encrypting)); err != nil {
			return err
		}
		master.NoteFiles(pki.Files{pki.EncryptionConfig: encrypting})
	}
	if err := staticpod.APIServer.Restart(ctx, task.Node()); err != nil {
		return err
	}
	return verify.AwaitPods(ctx, task)
}

// rewriteSecrets also rids etcd of the old revisions, which each snapshot would have.
func rewriteSecrets(ctx context.Context, task *run.Task, masters []*run.Member) error {
	state := task.State()
	if err := awaitMasters(ctx, task, nil); err != nil {
		return err
	}
	refused, err := state.API.RewriteSecrets(ctx)
	if err != nil {
		return err
	} else if refused != "" {
		// The rest of the run may be what repairs the webhook at fault.
		task.Warn("some Secrets stay in the clear until an apply can write them: " + refused)
		return nil
	}
	if state.Kubeadm.ExternalEtcd() != nil {
		task.Warn("the external etcd keeps the Secrets' old revisions in the clear: compact and defragment it")
		masters = nil
	}
	for _, master := range masters {
		client, err := state.Observer.Etcd(master.Machine)
		if err != nil {
			return err
		}
		err = client.ForgetHistory(ctx)
		if client.Close(); err != nil {
			return fmt.Errorf("%s: %w", master.Label(), err)
		}
	}
	return task.UpdateRecord(ctx, func(record *records.Record) { record.Secrets = records.Encrypted })
}
