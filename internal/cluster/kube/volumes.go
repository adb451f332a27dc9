package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// successorAnnotation has the claim that is to replace a volume's own, so that a run which is cut off
// between deleting the one and making the other still knows it.
const successorAnnotation = "slipway.io/next-claim"

// PersistentVolumes lists them all.
func (a *API) PersistentVolumes(ctx context.Context) ([]corev1.PersistentVolume, error) {
	list, err := a.core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the volumes: %w", err)
	}
	return list.Items, nil
}

// PodsWith lists the pods that mount a claim.
func (a *API) PodsWith(ctx context.Context, claim *corev1.ObjectReference) ([]corev1.Pod, error) {
	list, err := a.core.Pods(claim.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the pods of namespace %s: %w", claim.Namespace, err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		})
	}), nil
}

// DeleteVolume removes a volume whose node is gone, and its claim. If pods wait for that claim and
// nothing else would make it again, it is replaced by an empty one, so that they can start.
func (a *API) DeleteVolume(ctx context.Context, name string, uid types.UID) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	volumes := a.core.PersistentVolumes()
	var volume *corev1.PersistentVolume
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if volume, err = optional(volumes.Get(ctx, name, metav1.GetOptions{})); err != nil || volume == nil || volume.UID != uid {
			volume = nil
			return err
		}
		// No provisioner could reach the data, and one that tried would hold the volume for ever.
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		if err := a.noteSuccessor(ctx, volume); err != nil {
			return err
		}
		_, err = volumes.Update(ctx, volume, metav1.UpdateOptions{})
		return err
	})
	if err == nil && volume != nil && volume.Spec.ClaimRef != nil {
		err = a.replaceClaim(ctx, volume)
	}
	if err == nil && volume != nil {
		err = untilGone(ctx, func() error {
			return volumes.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(volume.UID)))
		})
	}
	if err != nil {
		return fmt.Errorf("delete the volume %s: %w", name, err)
	}
	return nil
}

// untilGone repeats a deletion that names a UID, which succeeds for as long as a finalizer holds the object.
func untilGone(ctx context.Context, remove func() error) error {
	return wait.PollUntilContextCancel(ctx, 300*time.Millisecond, true, func(context.Context) (bool, error) {
		err := remove()
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return true, nil
		}
		return false, err
	})
}

func (a *API) noteSuccessor(ctx context.Context, volume *corev1.PersistentVolume) error {
	ref := volume.Spec.ClaimRef
	if ref == nil || volume.Annotations[successorAnnotation] != "" {
		return nil
	}
	claim, err := optional(a.core.PersistentVolumeClaims(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}))
	if err != nil || claim == nil || claim.UID != ref.UID {
		return err
	}
	pods, err := a.PodsWith(ctx, ref)
	if next := successorOf(claim, pods); next != nil {
		encoded, _ := json.Marshal(next) // an API object always encodes
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, successorAnnotation, string(encoded))
	}
	return err
}

// successorOf returns an unbound copy of the claim, or nil if none of the pods that mount it needs one.
func successorOf(claim *corev1.PersistentVolumeClaim, pods []corev1.Pod) *corev1.PersistentVolumeClaim {
	if claim.DeletionTimestamp != nil || !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		// A StatefulSet makes the claims of its templates, whose names end in the pod's.
		return owner != nil && (owner.Kind != "StatefulSet" || !strings.HasSuffix(claim.Name, "-"+pod.Name))
	}) {
		return nil
	}
	next := &corev1.PersistentVolumeClaim{Spec: *claim.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name: claim.Name, Namespace: claim.Namespace, Labels: claim.Labels, Annotations: maps.Clone(claim.Annotations), OwnerReferences: claim.OwnerReferences,
	}}
	next.Spec.VolumeName = ""
	maps.DeleteFunc(next.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, "pv.kubernetes.io/") || strings.HasPrefix(key, "volume.kubernetes.io/") || key == "volume.beta.kubernetes.io/storage-provisioner"
	})
	return next
}

func (a *API) replaceClaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	ref := volume.Spec.ClaimRef
	claims := a.core.PersistentVolumeClaims(ref.Namespace)
	err := untilGone(ctx, func() error {
		if err := claims.Delete(ctx, ref.Name, *metav1.NewPreconditionDeleteOptions(string(ref.UID))); err != nil {
			return err
		}
		return a.deletePodsWith(ctx, ref, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" })
	})
	if err != nil {
		return fmt.Errorf("its claim %s/%s does not go: %w", ref.Namespace, ref.Name, err)
	}
	encoded := volume.Annotations[successorAnnotation]
	if encoded == "" {
		// A StatefulSet makes a claim along with a pod.
		return a.deletePodsWith(ctx, ref, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" && metav1.GetControllerOf(&pod) != nil })
	}
	var next corev1.PersistentVolumeClaim
	if err := json.Unmarshal([]byte(encoded), &next); err != nil {
		return fmt.Errorf("its annotation %s is damaged: %w", successorAnnotation, err)
	}
	if _, err := claims.Create(ctx, &next, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("make the claim %s/%s again: %w", ref.Namespace, ref.Name, err)
	}
	return nil
}

func (a *API) deletePodsWith(ctx context.Context, claim *corev1.ObjectReference, goes func(corev1.Pod) bool) error {
	pods, err := a.PodsWith(ctx, claim)
	for _, pod := range pods {
		if !goes(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		err := a.core.Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("delete pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
	}
	return err
}
