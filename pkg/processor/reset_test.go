package processor

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/slipway/slipway/pkg/infradriver"
)

func TestResetUndoesApplyAndMayBeRepeated(t *testing.T) {
	b := newBench(t, 2).started()
	applied, err := b.apply(t.Context(), open(), certify())
	check(t, err)
	if !b.hasContext() || applied.Kubeconfig != b.opts.Kubeconfig || applied.Endpoint != "https://127.0.0.1:16443" || applied.Changed {
		t.Fatalf("applied: %+v", applied)
	}

	delete(b.driver.states, worker2)
	var shown []Node
	opts := b.opts
	opts.Kubeconfig = filepath.Join(t.TempDir(), "another")
	opts.Confirm = func(_ context.Context, nodes []Node) error {
		shown = append(shown, nodes...)
		return nil
	}
	for _, changed := range []bool{true, false} {
		result, err := Reset(t.Context(), b.file, opts)
		check(t, err)
		if result.Changed != changed || len(b.driver.states) > 0 || b.hasContext() {
			t.Errorf("changed %t, machines %v, context %t", result.Changed, b.driver.states, b.hasContext())
		}
	}
	if len(shown) != 2 || shown[0].Name != master || shown[1].Name != worker1 {
		t.Errorf("the user was shown %v", shown)
	}
}

func TestResetRemovesNothingUnlessConfirmed(t *testing.T) {
	b := newBench(t, 2).started()
	b.opts.Confirm = func(context.Context, []Node) error { return errors.New("declined") }
	_, err := Reset(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "Confirm", "", "declined")
	b.opts.Confirm = nil
	_, err = Reset(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "Confirm", "", "Options.Confirm is nil")
	if len(b.driver.states) != 3 {
		t.Errorf("left: %v", b.driver.states)
	}
}

func TestCommandsWithoutAPlanRefuseADryRun(t *testing.T) {
	b, ctx := newBench(t, 1).started(), t.Context()
	b.opts.DryRun = true
	reboot := func(string) infradriver.Command {
		return infradriver.Command{Argv: []string{"reboot"}, Stdout: io.Discard}
	}
	for _, err := range []error{
		errorOf(Reset(ctx, b.file, b.opts)),
		errorOf(Stop(ctx, b.file, b.opts)),
		errorOf(Start(ctx, b.file, b.opts)),
		errorOf(Backup(ctx, b.file, filepath.Join(t.TempDir(), "b.tar.gz"), b.opts)),
		errorOf(Exec(ctx, b.file, Selection{}, reboot, b.opts)),
	} {
		wantFailure(t, err, CodeInvalid, "", "", "no dry run")
	}
	if len(b.driver.states) != 2 {
		t.Errorf("left: %v", b.driver.states)
	}
}

func TestResetNeedsNoReachableMaster(t *testing.T) {
	b := newBench(t, 1).started()
	b.driver.errs = map[string]error{master: errors.New("it does not boot")}
	_, err := Reset(t.Context(), b.file, b.opts)
	if err != nil || len(b.driver.states) > 0 {
		t.Errorf("got %v; left: %v", err, b.driver.states)
	}
}

func TestAFailedResetGivesTheLockBack(t *testing.T) {
	b := newBench(t, 1).started()
	b.driver.removeErr = errors.New("the engine is busy")
	_, err := Reset(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeFailed, "Remove", "", "the engine is busy")
	if b.driver.node.holds.Load() != 0 {
		t.Error("the master is still locked")
	}
}

func TestAResetThatIsCancelledAtItsQuestionIsNoSuccess(t *testing.T) {
	b := newBench(t, 1).started()
	ctx, cancel := context.WithCancel(t.Context())
	b.opts.Confirm = func(context.Context, []Node) error { cancel(); return nil }
	_, err := Reset(ctx, b.file, b.opts)
	if wantFailure(t, err, CodeFailed, "Remove", "", "canceled"); len(b.driver.states) != 2 {
		t.Errorf("left: %v", b.driver.states)
	}
}
