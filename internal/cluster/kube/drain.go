package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
)

// Drain says how a node is emptied.
type Drain struct {
	// Force deletes pods whatever their disruption budgets say.
	Force   bool
	Timeout time.Duration
	// Warn hears of pods that nothing will bring back, and Log of the rest.
	Warn func(string)
	Log  io.Writer
}

// stayingError names the pods that were still there when a drain's time ran out.
type stayingError struct {
	node  string
	after time.Duration
	pods  []string
}

func (e *stayingError) Error() string {
	return fmt.Sprintf("after %s, %s still has %s", e.after, e.node, strings.Join(e.pods, ", "))
}

func (a *API) drainer(ctx context.Context, how Drain) *drain.Helper {
	return &drain.Helper{
		Ctx: ctx, Client: a.clientset, Out: how.Log, ErrOut: how.Log, Timeout: how.Timeout, DisableEviction: how.Force,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1, EvictErrorRetryDelay: time.Second,
	}
}

// Cordon keeps new pods off a node, or lets them on again. It reports whether that is a change.
func (a *API) Cordon(ctx context.Context, name string, on bool) (changed bool, _ error) {
	node, err := a.Node(ctx, name)
	if err != nil || node == nil || node.Spec.Unschedulable == on {
		return false, err
	}
	if err := drain.RunCordonOrUncordon(a.drainer(ctx, Drain{}), node, on); err != nil {
		return false, fmt.Errorf("cordon %s: %w", name, err)
	}
	return true, nil
}

// Drain cordons a node that goes for good, and evicts all its pods. If time runs out, the error
// names those that stay.
func (a *API) Drain(ctx context.Context, node *corev1.Node, how Drain) error {
	helper := a.drainer(ctx, how)
	if err := drain.RunCordonOrUncordon(helper, node, true); err != nil {
		return fmt.Errorf("cordon %s: %w", node.Name, err)
	}
	err := evict(helper, node.Name, func(pod corev1.Pod) {
		if metav1.GetControllerOf(&pod) == nil && pod.Status.Phase == corev1.PodRunning {
			how.Warn("pod " + pod.Namespace + "/" + pod.Name + " has no controller, so nothing will start it elsewhere")
		}
	})
	if staying, found := errors.AsType[*stayingError](err); found {
		return fmt.Errorf("%w. It stays cordoned: run this again, with --force to ignore disruption budgets, or `kubectl uncordon %s`", staying, node.Name)
	}
	return err
}

// evict shows each pod to before, and then evicts them all.
func evict(helper *drain.Helper, node string, before func(corev1.Pod)) error {
	list, failures := helper.GetPodsForDeletion(node)
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("list the pods of %s: %w", node, err)
	}
	for _, pod := range list.Pods() {
		before(pod)
	}
	err := helper.DeleteOrEvictPods(list.Pods())
	if err == nil || helper.Ctx.Err() != nil {
		return errors.Join(err, context.Cause(helper.Ctx))
	}
	staying := &stayingError{node: node, after: helper.Timeout}
	if list, failures = helper.GetPodsForDeletion(node); len(failures) == 0 {
		for _, pod := range list.Pods() {
			why := "its disruption budget holds it"
			if pod.DeletionTimestamp != nil {
				why = "it is still stopping"
			}
			staying.pods = append(staying.pods, fmt.Sprintf("%s/%s (%s)", pod.Namespace, pod.Name, why))
		}
	}
	if len(staying.pods) == 0 {
		return fmt.Errorf("drain %s: %w", node, err)
	}
	return staying
}

// ForgetNode deletes a Node and its pods. Kubernetes would take a minute over the pods, during which
// Services lead to them and kubeadm takes a dead etcd for a live one.
func (a *API) ForgetNode(ctx context.Context, name string) error {
	if err := a.DeleteNode(ctx, name); err != nil {
		return err
	}
	return a.ForgetPods(ctx, name)
}

// ForgetPods deletes a node's pods without waiting for its kubelet.
func (a *API) ForgetPods(ctx context.Context, name string) error {
	pods, err := a.core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return fmt.Errorf("list the pods of %s: %w", name, err)
	}
	for _, pod := range pods.Items {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		_ = a.core.Pods(pod.Namespace).Delete(ctx, pod.Name, options) // Kubernetes collects what is left
	}
	return nil
}
