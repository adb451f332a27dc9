package upgrade

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/operations/controlplane"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/infradriver"
)

// undoPatience bounds the putting back of what a failed swap has changed.
const undoPatience = time.Minute

// podSwap replaces a master's static pods and programs: each pod only once the one that it needs is ready.
type podSwap struct {
	*turn
	// serving says that the API server was ready before the swap.
	serving bool
	// hadRecord says that the master's API server found the cluster's data before the swap.
	hadRecord bool
	// withdrawn are the pods whose manifests this swap has taken away and not yet replaced, and
	// started those that it is past.
	withdrawn, started []staticpod.Pod
	// etcdServed says that the new etcd may have moved its data to a format that the old cannot read.
	etcdServed bool
}

// run puts the old pods back if swap fails.
func (s *podSwap) run(ctx context.Context, swap func(context.Context) error) error {
	// kubelet is slow to give up a pod whose volumes it has not taken over yet.
	const settling = 5 * time.Second
	if _, age, err := revision.KubeletStart(ctx, s.task.Member().Conn()); err == nil && s.serving && age < settling {
		if err := run.Pause(ctx, settling-age); err != nil {
			return err
		}
	}
	err := swap(ctx)
	if err == nil {
		return nil
	}
	interrupted := ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded)
	var undo []revision.Change
	var replaced []staticpod.Pod
	for _, pod := range []staticpod.Pod{staticpod.Etcd, staticpod.APIServer, staticpod.ControllerManager, staticpod.Scheduler} {
		change := s.files.Pod(pod)
		// After an interruption the new pods are not at fault, so only what is missing comes back.
		atFault := !interrupted && !bytes.Equal(change.Old, change.Next) && (pod != staticpod.Etcd || !s.etcdServed)
		if atFault || slices.Contains(s.withdrawn, pod) || (change.Now == nil && !slices.Contains(s.started, pod)) {
			undo = append(undo, change)
		}
		if atFault && change.Old != nil && slices.Contains(s.started, pod) {
			replaced = append(replaced, pod)
		}
	}
	old := revision.Back(undo...)
	if len(old) == 0 {
		return err
	}
	s.task.Step("put the old static pods back")
	undoCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoPatience)
	defer cancel()
	apiIsUp := s.task.Member().Serving(undoCtx)
	undoErr := s.task.Node().WriteFiles(undoCtx, old...)
	if undoErr == nil && !apiIsUp {
		undoErr = s.stopPastKubelet(undoCtx, replaced)
	}
	if undoErr != nil || ctx.Err() != nil {
		return errors.Join(err, undoErr)
	}
	if run.Poll(undoCtx, run.Briskly, s.task.Member().Serving) != nil {
		return fmt.Errorf("%w\nthe master has its old static pods again, and does not serve yet", err)
	}
	return fmt.Errorf("%w\nthe master serves again, with its old static pods", err)
}

func (s *podSwap) swap(ctx context.Context) error {
	// A kubelet of another version takes every static pod for a new one, and would restart all at once.
	upgrades := s.upgrade.ChangesPrograms() && s.installation.Restarts()
	// An API server without its etcd leaves requests hanging, also those that kubelet makes before it
	// starts etcd. One that is gone sends them to another.
	if upgrades || s.files.Pod(staticpod.Etcd).Differs() {
		s.task.Step("take the control plane out of service")
		if err := s.withdraw(ctx, staticpod.APIServer, staticpod.ControllerManager, staticpod.Scheduler); err != nil {
			return err
		}
	}
	if upgrades && s.files.Pod(staticpod.Etcd).Next != nil {
		if err := s.withdraw(ctx, staticpod.Etcd); err != nil {
			return err
		}
	}
	// Otherwise kubelet goes last, so that the pods are safely up if it fails on new settings.
	programsFirst := upgrades || !s.installation.RunsPods()
	if programsFirst {
		if err := s.replacePrograms(ctx); err != nil {
			return err
		}
	}
	// Pods outlive a stopped kubelet and runtime, and could not be ended until now.
	if !s.installation.RunsPods() {
		if err := s.stopPastKubelet(ctx, s.withdrawn); err != nil {
			return err
		}
	}
	if err := s.start(ctx, staticpod.Etcd); err != nil {
		return err
	}
	s.etcdServed = true
	if err := revision.Discard(ctx, s.task.Node(), revision.Withdrawn(staticpod.Etcd)); err != nil {
		return err
	}
	if err := s.start(ctx, staticpod.APIServer); err != nil {
		return err
	}
	if s.hadRecord {
		if record, err := records.FromSecret(ctx, s.task.Member().Client); err != nil || record == nil || record.UID != s.task.State().Record().UID {
			return errors.Join(errors.New("the new API server does not find the cluster's data: check its settings for etcd and for encryption"), err)
		}
	}
	if err := s.start(ctx, staticpod.ControllerManager, staticpod.Scheduler); err != nil || programsFirst {
		return err
	}
	return s.replacePrograms(ctx)
}

// withdraw removes the pods' manifests, and waits until the first of them has stopped.
func (s *podSwap) withdraw(ctx context.Context, pods ...staticpod.Pod) error {
	s.withdrawn = append(s.withdrawn, pods...)
	if err := revision.Withdraw(ctx, s.task.Node(), pods...); err != nil || !s.installation.RunsPods() {
		return err
	}
	if !s.serving {
		return s.stopPastKubelet(ctx, pods)
	}
	return s.awaitEnd(ctx, pods, func(string) bool { return true })
}

// awaitEnd waits for the first pod's container to end. If kubelet lets its grace period pass, it has lost
// track of the pods, and would hold them and their successors up for two minutes.
func (s *podSwap) awaitEnd(ctx context.Context, pods []staticpod.Pod, meant func(id string) bool) error {
	timed, cancel := context.WithTimeout(ctx, staticpod.Grace+5*time.Second)
	defer cancel()
	ended := func(ctx context.Context) bool {
		id, err := pods[0].Container(ctx, s.task.Member().Conn())
		return err == nil && (id == "" || !meant(id))
	}
	if run.Poll(timed, 300*time.Millisecond, ended) == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.stopPastKubelet(ctx, pods)
}

// stopPastKubelet ends pods whose manifests have changed or gone while the API server is down. A
// kubelet that has not reached it since its own start ends none, and so starts no successor.
func (s *podSwap) stopPastKubelet(ctx context.Context, pods []staticpod.Pod) (err error) {
	if len(pods) == 0 {
		return nil
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		err = errors.Join(err, s.task.Systemctl(ctx, "start", install.KubeletUnit))
	}()
	if err := s.task.Systemctl(ctx, "stop", install.KubeletUnit); err != nil {
		return err
	}
	for _, pod := range pods {
		if err := pod.Stop(ctx, s.task.Node(), controlplane.GraceOutOfService(pod)); err != nil {
			return err
		}
	}
	return nil
}

// start writes those of the pods' manifests that differ or are missing, and waits until all are healthy.
func (s *podSwap) start(ctx context.Context, pods ...staticpod.Pod) error {
	var written []string
	var files []infradriver.File
	var inPlace []staticpod.Pod
	old := map[staticpod.Pod]string{}
	for _, pod := range pods {
		change := s.files.Pod(pod)
		if !change.Differs() && !slices.Contains(s.withdrawn, pod) {
			continue
		}
		if change.Old != nil && !slices.Contains(s.withdrawn, pod) {
			files = append(files, infradriver.NewFile(revision.Withdrawn(pod), 0o600, change.Old))
			if change.Now != nil {
				inPlace = append(inPlace, pod)
			}
		}
		written, files = append(written, string(pod)), append(files, revision.Forward(change)...)
		// kubelet may take a pod back as it is, if its manifest has only been away.
		if change.Now != nil && change.Differs() {
			id, err := pod.Container(ctx, s.task.Member().Conn())
			if old[pod] = id; err != nil {
				return err
			}
		}
	}
	if len(files) > 0 {
		s.task.Step("start " + strings.Join(written, " and "))
		apiIsUp := len(inPlace) > 0 && s.task.Member().Serving(ctx)
		if err := s.task.Node().WriteFiles(ctx, files...); err != nil {
			return err
		}
		if !apiIsUp {
			if err := s.stopPastKubelet(ctx, inPlace); err != nil {
				return err
			}
		}
	}
	s.started = append(s.started, pods...)
	s.withdrawn = slices.DeleteFunc(s.withdrawn, func(pod staticpod.Pod) bool { return slices.Contains(pods, pod) })
	for _, pod := range pods {
		if err := s.awaitHealth(ctx, pod, old[pod]); err != nil {
			return err
		}
	}
	return nil
}

// awaitHealth does not take the old container's answer for the new one's.
func (s *podSwap) awaitHealth(ctx context.Context, pod staticpod.Pod, old string) error {
	manifest := s.files.Pod(pod).Next
	if manifest == nil {
		return nil
	}
	if old != "" {
		if err := s.awaitEnd(ctx, []staticpod.Pod{pod}, func(id string) bool { return id == old }); err != nil {
			return err
		}
	}
	return s.task.Until(ctx, string(pod)+" to be healthy", []string{install.KubeletUnit, string(pod)}, 300*time.Millisecond, func(ctx context.Context) error {
		if pod == staticpod.APIServer {
			return s.task.Member().Client.Ready(ctx)
		}
		return staticpod.Probe(ctx, s.task.Member().Conn(), manifest)
	})
}
