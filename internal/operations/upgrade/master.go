package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/operations/verify"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
)

func changeMaster(ctx context.Context, t *turn) error {
	task, member := t.task, t.task.Member()
	serving := comesToServe(ctx, t)
	etcd := t.files.Pod(staticpod.Etcd)
	stopsAPI := serving && (t.upgrade.ChangesPrograms() || etcd.Differs() || t.files.Pod(staticpod.APIServer).Differs())
	// Its etcd may be part of the majority although its API server is down.
	if stopsAPI || ((t.upgrade.ChangesPrograms() || etcd.Differs()) && etcd.Now != nil && staticpod.Probe(ctx, member.Conn(), etcd.Now) == nil) {
		if err := awaitMasters(ctx, task, t.upgrade); err != nil {
			return err
		}
	}
	swap := &podSwap{turn: t, serving: serving}
	if serving {
		record, err := records.FromSecret(ctx, member.Client)
		if swap.hadRecord = record != nil; err != nil && !errors.Is(err, records.ErrDamaged) {
			return err
		}
	}
	if err := t.begin(ctx, serving); err != nil {
		return err
	}
	// In an upgrade, a new release's certificates must wait for its roles.
	if left, err := controlplane.CertificatesLeft(ctx, task); err == nil && left && !serving && t.upgrade.From.Towards == "" {
		if err := controlplane.IssueCertificates(ctx, task); err != nil {
			return err
		}
	}
	if err := swap.run(ctx, swap.swap); err != nil {
		return err
	}
	// Docker's restart ends its containers.
	if err := verify.AwaitPods(ctx, task); err != nil {
		return err
	}
	return t.awaitKubelet(ctx)
}

// comesToServe allows for an API server that the turn before has left without a majority for a moment.
func comesToServe(ctx context.Context, t *turn) bool {
	if len(t.upgrade.Missing) > 0 || !t.installation.RunsPods() {
		return t.task.Member().Serving(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return run.Poll(ctx, run.Briskly, t.task.Member().Serving) == nil
}

// awaitMasters waits until the masters serve, which takes their etcd too. It leaves out those that
// share a turn, if one is given.
func awaitMasters(ctx context.Context, task *run.Task, now *plan.Upgrade) error {
	const patience = 3 * time.Minute
	state := task.State()
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, master := range state.Members() {
		if !master.Host.IsMaster() || (now != nil && master.Upgrade != nil && master.Upgrade.Turn == now.Turn) {
			continue
		}
		if _, recorded := state.Record().Node(master.Name); recorded && master.Err != nil {
			return fmt.Errorf("master %s cannot be reached, so no other may restart: bring it back, or remove it with `slipway scale-down`", master.Label())
		}
		if !master.Started() || !master.Established() || master.Serving(ctx) {
			continue
		}
		task.Await("wait for master " + master.Label())
		if run.Poll(timed, run.Briskly, master.Serving) != nil {
			return errors.Join(context.Cause(ctx), fmt.Errorf("the API server of master %s is not ready after %s: see `slipway status`", master.Label(), patience))
		}
	}
	return nil
}
