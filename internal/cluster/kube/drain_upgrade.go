package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubectl/pkg/drain"
)

// cordonAnnotation tells Slipway's cordons from the user's, which it must not lift.
const cordonAnnotation = "slipway.io/cordoned"

// CordonedForUpgrade reports whether DrainForUpgrade has cordoned the Node, which may be nil.
func CordonedForUpgrade(node *corev1.Node) bool {
	return node != nil && node.Annotations[cordonAnnotation] != ""
}

// HasStandIn reports whether another of the nodes admits every pod that this one does.
func HasStandIn(node *corev1.Node, nodes []corev1.Node) bool {
	return slices.ContainsFunc(nodes, func(other corev1.Node) bool {
		// One that is in the same batch is back soon.
		open := !other.Spec.Unschedulable || CordonedForUpgrade(&other)
		return other.Name != node.Name && Ready(&other) && open && !slices.ContainsFunc(other.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Effect != corev1.TaintEffectPreferNoSchedule && taint.Key != corev1.TaintNodeUnschedulable &&
				!slices.ContainsFunc(node.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) })
		})
	})
}

// DrainForUpgrade cordons a node that will come back, and evicts the pods that something starts elsewhere.
func (a *API) DrainForUpgrade(ctx context.Context, node *corev1.Node, how Drain) error {
	if !node.Spec.Unschedulable {
		if err := a.patchNode(ctx, node.Name, `{"metadata": {"annotations": {"`+cordonAnnotation+`": "true"}}, "spec": {"unschedulable": true}}`); err != nil {
			return fmt.Errorf("cordon %s: %w", node.Name, err)
		}
	}
	helper := a.drainer(ctx, how)
	helper.AdditionalFilters = []drain.PodFilter{func(pod corev1.Pod) drain.PodDeleteStatus {
		if metav1.GetControllerOf(&pod) == nil {
			if how.Warn != nil && pod.Status.Phase == corev1.PodRunning {
				how.Warn("pod " + pod.Namespace + "/" + pod.Name + " has no controller to start it elsewhere, so it stays on " + node.Name)
			}
			return drain.MakePodDeleteStatusSkip()
		}
		return drain.MakePodDeleteStatusOkay()
	}}
	err := a.moveDNS(ctx, helper, node.Name)
	if err == nil {
		err = evict(helper, node.Name, func(corev1.Pod) {})
	}
	if staying, found := errors.AsType[*stayingError](err); found {
		return fmt.Errorf("%w: run this again, with a longer --drain-timeout, or with --force to ignore disruption budgets", staying)
	}
	return err
}

// moveDNS sees to it that cluster DNS answers from elsewhere, if all its pods are on this node.
func (a *API) moveDNS(ctx context.Context, helper *drain.Helper, node string) error {
	look := func(ctx context.Context) (here []corev1.Pod, elsewhere bool, err error) {
		list, err := a.core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: dnsSelector})
		if err != nil {
			return nil, false, fmt.Errorf("list the CoreDNS pods: %w", err)
		}
		for _, pod := range list.Items {
			if pod.DeletionTimestamp != nil || !PodReady(&pod) {
				continue
			}
			if pod.Spec.NodeName == node {
				here = append(here, pod)
			} else {
				elsewhere = true
			}
		}
		return here, elsewhere, nil
	}
	here, elsewhere, err := look(ctx)
	if err != nil || elsewhere || len(here) == 0 {
		return err
	}
	if len(here) > 1 {
		if err := helper.DeletePod(here[0]); err != nil {
			return fmt.Errorf("move a CoreDNS pod: %w", err)
		}
	}
	// With a single replica, or one that is bound to this node, there is nothing to wait for.
	const patience = 30 * time.Second
	_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		_, elsewhere, _ := look(ctx)
		return elsewhere, nil
	})
	return context.Cause(ctx)
}

// Uncordon lifts DrainForUpgrade's cordon, if there is one.
func (a *API) Uncordon(ctx context.Context, name string) error {
	node, err := a.Node(ctx, name)
	if err != nil || !CordonedForUpgrade(node) {
		return err
	}
	if err := a.patchNode(ctx, name, `{"metadata": {"annotations": {"`+cordonAnnotation+`": null}}, "spec": {"unschedulable": null}}`); err != nil {
		return fmt.Errorf("uncordon %s: %w", name, err)
	}
	return nil
}

// KeepCordoned cordons a node such that Uncordon leaves it so.
func (a *API) KeepCordoned(ctx context.Context, name string) error {
	if err := a.patchNode(ctx, name, `{"metadata": {"annotations": {"`+cordonAnnotation+`": null}}, "spec": {"unschedulable": true}}`); err != nil {
		return fmt.Errorf("cordon %s: %w", name, err)
	}
	return nil
}

func (a *API) patchNode(ctx context.Context, name, patch string) error {
	_, err := a.core.Nodes().Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}
