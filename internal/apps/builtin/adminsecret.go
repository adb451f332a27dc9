package builtin

import (
	"context"
	"errors"

	"github.com/slipway/slipway/internal/run"
)

// wantedAdminConf is what the Secret should hold, or nil if there should be none.
func wantedAdminConf(task *run.Task) ([]byte, error) {
	if !task.State().File.Spec.API.StoreAdminConf {
		return nil, nil
	}
	if content := task.Member().PKI()["admin.conf"]; len(content) > 0 {
		return content, nil
	}
	return nil, errors.New("the master has no admin.conf to store")
}

// adminSecretLeft returns the test for the step that applies when the option is on, or off.
func adminSecretLeft(on bool) func(context.Context, *run.Task) (bool, error) {
	return func(ctx context.Context, task *run.Task) (bool, error) {
		if task.State().File.Spec.API.StoreAdminConf != on {
			return false, nil
		}
		wanted, err := wantedAdminConf(task)
		// In a dry run, Init has yet to provide these.
		if err != nil || !task.APIAnswers(ctx) {
			return on, nil //nolint:nilerr // the step itself reports it
		}
		current, err := task.State().API.AdminSecretIs(ctx, wanted)
		return !current, err
	}
}

func settleAdminSecret(ctx context.Context, task *run.Task) error {
	wanted, err := wantedAdminConf(task)
	if err != nil {
		return err
	}
	return task.State().API.SetAdminSecret(ctx, wanted)
}
