package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/drivers/logged"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Forget has the next Observe ask every machine for its facts again.
func (o *Observer) Forget() {
	for _, machine := range o.machines {
		machine.asked = false
	}
}

// Regather replaces the facts of machines that a run has changed. No other task may read those meanwhile.
func (o *Observer) Regather(ctx context.Context, report Reporter, machines []*Machine) error {
	for _, machine := range machines {
		machine.asked = false
	}
	if err := o.gather(ctx, report, machines); err != nil {
		return err
	}
	var problems problem.List
	for _, machine := range machines {
		problems.Add(machine.Label(), machine.Err)
	}
	return problems.Err()
}

// CurrentFacts returns the machine's Facts, or newer ones if it has been altered. Only its own tasks may call it.
func (o *Observer) CurrentFacts(ctx context.Context, report Reporter, machine *Machine) (_ *facts.Facts, err error) {
	if machine.altered && machine.fresher == nil {
		machine.fresher, err = facts.Gather(ctx, logged.Node(machine.Conn(), report.Log), o.questions(false))
	}
	return cmp.Or(machine.fresher, machine.Facts), err
}

// gather asks each running machine that has not been asked yet. One that does not answer is marked unreachable.
func (o *Observer) gather(ctx context.Context, report Reporter, machines []*Machine) error {
	ofWorkers, ofMasters := o.questions(false), o.questions(true)
	each(machines, func(_ int, machine *Machine) {
		if machine.sync(); machine.asked || !machine.Connected {
			return
		}
		asked := ofWorkers
		if machine.Host.IsMaster() {
			asked = ofMasters
		}
		// A machine that is asked again has been changed.
		asked.Brief = o.scope.Bystander != nil && machine.Facts == nil && o.scope.Bystander(machine.Host)
		known, err := facts.Gather(ctx, machine.Logged(report), asked)
		if err != nil {
			machine.markUnreachable(err)
		}
		machine.SetFacts(o.file.Metadata.Name, known)
		machine.asked, machine.altered, machine.fresher = true, false, nil
		machine.Reused = machine.recordedUID != "" && machine.Inventory.UID != machine.recordedUID
	})
	return context.Cause(ctx)
}

func (m *Machine) markUnreachable(cause error) {
	if !errors.Is(cause, infradriver.ErrUnreachable) {
		cause = fmt.Errorf("%w: %w", infradriver.ErrUnreachable, cause)
	}
	m.SetErr(errors.Join(m.Err, cause))
}

// questions asks a master for its PKI and its record too.
func (o *Observer) questions(master bool) facts.Questions {
	asked := install.InventoryQuestions()
	if o.scope.Questions != nil {
		asked = *o.scope.Questions
	} else if !o.scope.MastersOnly {
		asked.Images, asked.EnforcesPolicy = true, true
	}
	asked.Files = slices.Concat(asked.Files, []string{snapshot.JoiningMark, install.KubeletConfig, snapshot.KubeletConf, staticpod.APIServer.Manifest()})
	asked.Contents = append(slices.Clone(asked.Contents), pki.KubeletCertPath)
	if master {
		asked.Contents = append(asked.Contents, install.RecordPath)
		for _, name := range pki.Paths() {
			asked.Contents = append(asked.Contents, path.Join(pki.Dir, name))
		}
	}
	return asked
}

// examine asks each node about all that its inventory lists.
func (o *Observer) examine(ctx context.Context) {
	const patience = 45 * time.Second
	each(o.those(func(m *Machine) bool { return m.Facts != nil && m.Holds() }), func(_ int, machine *Machine) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		found := &snapshot.Examination{}
		if found.Inventory, _, found.Err = install.ReadInventory(machine.Facts); found.Err == nil {
			asked := found.Inventory.DriftQuestions()
			asked.Files = append(asked.Files, machine.StaticPods()...)
			asked.Contents = append(asked.Contents, staticpod.Etcd.Manifest())
			for _, image := range o.whole.Record.ImagesNotRun() {
				asked.Files = append(asked.Files, app.PatchMark(image))
			}
			found.Facts, found.Err = facts.Gather(ctx, machine.Conn(), asked)
		}
		if machine.Client != nil && machine.Loss == "" {
			if found.APIErr = machine.Client.Ready(ctx); found.APIErr == nil {
				found.ControllersErr = machine.CheckControllers(ctx)
			}
		}
		machine.Examination = found
	})
}
