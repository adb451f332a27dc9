package guest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed requests.sh
var requestsScript string

func kubeconfigOf(commands *inventory.Run) string {
	return "/run/slipway-apps/" + commands.ID + ".conf"
}

// signIn gives the commands an administrator's rights under a name of their own, at the master's own API
// server. That server's audit log then says what they have made, whatever tool they use.
func signIn(ctx context.Context, task *run.Task, inv inventory.Inventory) (kubeconfig string, _ error) {
	state := task.State()
	content, err := state.Authority.LocalKubeconfig(state.Kubeadm.Master(task.Member().Name, task.Member().Addrs()),
		"slipway:application:"+inv.Name, pki.AdminGroup, kubeadm.ApplicationsGroup, "slipway:run:"+inv.Run.ID)
	if err != nil {
		return "", err
	}
	kubeconfig = kubeconfigOf(inv.Run)
	return kubeconfig, task.Node().WriteFiles(ctx, infradriver.NewFile(kubeconfig, 0o600, content))
}

// settle learns what the inventory's Run has done, and stores that. On an error, it returns inv as it is.
func settle(ctx context.Context, task *run.Task, inv inventory.Inventory, declared inventory.Declared, complete bool) (inventory.Inventory, error) {
	state := task.State()
	outcome := inventory.Outcome{Complete: complete, Declared: declared}
	// The master may have been lost since.
	masters := state.Those(func(m *run.Member) bool { return m.Name == inv.Run.Master && m.Err == nil && m.Conn() != nil })
	for _, master := range masters {
		output := lines.NewWriter(func(line string) {
			outcome.Whole = line == "whole"
			outcome.Note(line)
		})
		cmd := infradriver.Script("read-requests", requestsScript, state.Kubeadm.AuditLog(), inv.Run.ID, kubeconfigOf(inv.Run))
		cmd.Stdout = output
		if err := master.Conn().Run(ctx, cmd); err != nil {
			return inv, fmt.Errorf("read the audit log of %s: %w", master.Label(), err)
		}
		output.Flush()
	}
	if !complete {
		if err := recoverReleases(ctx, task, inv, outcome.Activity); err != nil {
			return inv, err
		}
	} else if !outcome.Whole {
		task.Warn("the audit log does not say what " + inv.Name + " has made, so it can be neither awaited nor removed: see the manual on applications")
	}
	all, err := inventory.All(ctx, state.API)
	if err == nil {
		outcome.Live, err = state.API.ReadAll(ctx, outcome.Refs(inv))
	}
	if err != nil {
		return inv, err
	}
	outcome.Others = slices.DeleteFunc(all, func(other inventory.Inventory) bool { return other.Name == inv.Name })
	learnt := inv.Learn(outcome)
	if err := learnt.Save(ctx, state.API); err != nil {
		return inv, err
	}
	for _, master := range masters {
		err = task.For(master).Node().Run(ctx, infradriver.Command{Argv: []string{"rm", "-f", kubeconfigOf(inv.Run)}})
	}
	return learnt, err
}

// recoverReleases ends the Helm operations that the run has left pending, which would block every later one.
func recoverReleases(ctx context.Context, task *run.Task, inv inventory.Inventory, activity inventory.Activity) error {
	api := task.State().API
	pending, err := api.PendingReleases(ctx)
	for _, record := range pending {
		if inv.LeftPending(activity, record) {
			task.Step("mark the interrupted Helm operation on " + record.Namespace + "/" + record.Labels["name"] + " as failed")
			err = errors.Join(err, api.FailRelease(ctx, record))
		}
	}
	return err
}
