package processor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/cluster/lock"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
	"github.com/slipway/slipway/pkg/phases"
)

// create stands in for the doing half of Preflight.
func create() phases.Phase {
	return phase("Create", nil, func(ctx context.Context, task *phases.Task) error {
		state := (*run.Task)(task).State()
		state.Fresh.Store(state.Leader.Power == infradriver.Absent)
		task.Step("create")
		absent := slices.DeleteFunc(run.Opened(state.Nodes), func(m *infradriver.Machine) bool { return m.State != infradriver.Absent })
		return state.Driver.Create(ctx, absent, infradriver.Setup{})
	})
}

// certify gives the master credentials, as Init does or Preflight finds.
func certify() phases.Phase {
	return phase("Certify", masters, func(_ context.Context, task *phases.Task) (err error) {
		state := (*run.Task)(task).State()
		if state.Authority, err = pki.NewAuthority(pki.Options{}); err != nil {
			return err
		}
		leader := state.Leader
		files, err := state.Authority.IssueMaster(pki.Master{
			ClusterName: "demo", NodeName: master, Address: leader.Address, Endpoint: "apiserver.cluster.local:6443",
			ServiceSubnet: state.File.Spec.Network.ServicePrefixes()[0], DNSDomain: "cluster.local",
		}, nil)
		leader.Endpoint, leader.HasCA = "127.0.0.1:16443", true
		leader.Facts = &facts.Facts{Contents: map[string][]byte{pki.Dir + "/admin.conf": files["admin.conf"]}}
		return err
	})
}

func (b *bench) apply(ctx context.Context, pipeline ...phases.Phase) (*Result, error) {
	b.opts.Phases = pipeline
	return Apply(ctx, b.file, b.opts)
}

func (b *bench) hasContext() bool {
	content, err := os.ReadFile(b.opts.Kubeconfig)
	if !errors.Is(err, fs.ErrNotExist) {
		check(b.t, err)
	}
	return strings.Contains(string(content), "slipway-demo")
}

func TestADryRunPlansInOrderAndTouchesNothing(t *testing.T) {
	b := newBench(t, 2).started()
	b.opts.DryRun, b.driver.node.lockedBy = true, "another run"
	forbidden := func(context.Context, *phases.Task) error { return errors.New("Do was called") }
	result, err := b.apply(t.Context(), open(), phase("Whole", nil, forbidden), phase("Boot", phases.EveryNode, forbidden), phase("Join", workers, forbidden))
	check(t, err)

	want := []Work{
		{"Whole", "", "do Whole"}, {"Boot", master, "do Boot"}, {"Boot", worker1, "do Boot"}, {"Boot", worker2, "do Boot"},
		{"Join", worker1, "do Join"}, {"Join", worker2, "do Join"},
	}
	if !slices.Equal(result.Plan, want) {
		t.Errorf("got %v", result.Plan)
	}
	if entries, _ := os.ReadDir(b.opts.Home); len(entries) > 0 || result.Changed || b.hasContext() {
		t.Errorf("home has %v; changed %t; context %t", entries, result.Changed, b.hasContext())
	}
	if b.opts.Phases[1].Do == nil {
		t.Error("the caller's pipeline was altered")
	}
}

func TestADryRunOfTheRealPipelineListsAbsentMachines(t *testing.T) {
	b := newBench(t, 1)
	b.opts.DryRun = true
	_, err := Apply(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "Check", "", "kubernetes:v1.34.3 is not in the store")

	fakebase.Store(t, home.Dir(b.opts.Home).Images())
	result, err := Apply(t.Context(), b.file, b.opts)
	check(t, err)
	for _, want := range []Work{
		{"Preflight", "", "create " + master}, {"Bootstrap", worker1, "install kubernetes:v1.34.3"},
		{"Init", master, "issue certificates"}, {"JoinNodes", worker1, "join"},
	} {
		if !slices.Contains(result.Plan, want) {
			t.Errorf("the plan lacks %v: %v", want, result.Plan)
		}
	}
	if len(b.driver.states) > 0 {
		t.Errorf("created %v", b.driver.states)
	}
}

func TestAPhaseForNodesBeforePreflightIsRefused(t *testing.T) {
	_, err := newBench(t, 1).apply(t.Context(), phase("Early", workers, succeed), open())
	wantFailure(t, err, CodeInvalid, "", "", "must come after Preflight")
}

func TestOnlyAFirstCreateThatFailsEarlyIsRolledBack(t *testing.T) {
	for name, test := range map[string]struct {
		existed, initialised, keep, interrupted bool
		lockedBy                                string
		removed                                 bool
	}{
		"before Init":                 {removed: true},
		"interrupted":                 {interrupted: true, removed: true},
		"with KeepOnFailure":          {keep: true},
		"after Init":                  {initialised: true},
		"in a rerun":                  {existed: true},
		"another run locked it first": {lockedBy: "ops@elsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 2)
			if test.existed {
				b.started()
			}
			b.opts.KeepOnFailure, b.driver.node.lockedBy = test.keep, test.lockedBy
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := b.apply(ctx, open(), create(), phase("Init", masters, func(_ context.Context, task *phases.Task) error {
				(*run.Task)(task).State().Initialised.Store(test.initialised)
				if test.interrupted {
					cancel()
				}
				return errors.New("no")
			}))
			if failure, ok := errors.AsType[*Error](err); !ok || failure.Code != CodeFailed {
				t.Errorf("got %v", err)
			}
			saved := slices.ContainsFunc(b.events, func(e Event) bool { return e.Message == worker2+":\nthe node's journal" })
			if removed := len(b.driver.states) == 0; removed != test.removed || saved != test.removed {
				t.Errorf("removed %t, logs saved %t", removed, saved)
			}
		})
	}
}

func TestARerunThatFailsOnAWorkerStillGivesAKubeconfig(t *testing.T) {
	b := newBench(t, 1).started()
	_, err := b.apply(t.Context(), open(), certify(), phase("Refuse", nil, failOn("", errors.New("no"))))
	wantFailure(t, err, CodeRefused, "Refuse", "", "no")
	if b.hasContext() {
		t.Error("a refused run wrote the kubeconfig")
	}
	_, err = b.apply(t.Context(), open(), create(), certify(), phase("Join", workers, failOn(worker1, errors.New("no"))))
	wantFailure(t, err, CodeFailed, "Join", worker1, "no")
	if !b.hasContext() {
		t.Error("there is no kubeconfig to look into the failure with")
	}
}

func TestApplyIsRefusedBeforeItStarts(t *testing.T) {
	for name, test := range map[string]struct {
		arrange     func(*bench)
		code        Code
		phase, text string
	}{
		"a name that is a path": {func(b *bench) { b.file.Metadata.Name = "../demo" }, CodeInvalid, "", "lower-case"},
		"a broken kubeconfig":   {func(b *bench) { check(t, os.WriteFile(b.opts.Kubeconfig, []byte("{["), 0o600)) }, CodeRefused, "", "config"},
		"a locked master":       {func(b *bench) { b.driver.node.lockedBy = "ops@elsewhere" }, CodeRefused, "Open", "locked by ops@elsewhere"},
		"a run on this machine": {func(b *bench) {
			unlock, err := lock.Local(home.Dir(b.opts.Home).Lock("demo"))
			check(t, err)
			t.Cleanup(unlock)
		}, CodeRefused, "", "locked by"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 1).started()
			test.arrange(b)
			_, err := b.apply(t.Context(), open(), create())
			wantFailure(t, err, test.code, test.phase, "", test.text)
		})
	}
}
