package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// AddAPINames adds to the certSANs of the ClusterConfiguration that kubeadm keeps in the cluster.
func (a *API) AddAPINames(ctx context.Context, names []string) error {
	const name, key = "kubeadm-config", "ClusterConfiguration"
	configMaps := a.core.ConfigMaps(metav1.NamespaceSystem)
	stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read the ConfigMap kube-system/%s: %w", name, err)
	}
	edited, err := withCertSANs(stored.Data[key], names)
	if err == nil && edited != stored.Data[key] {
		stored.Data[key] = edited
		_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("change the ConfigMap kube-system/%s: %w", name, err)
	}
	return nil
}

// withCertSANs edits the raw document, which keeps the fields of any version of kubeadm.
func withCertSANs(document string, names []string) (string, error) {
	var config unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(document), &config); err != nil {
		return "", err
	}
	sans, _, err := unstructured.NestedStringSlice(config.Object, "apiServer", "certSANs")
	if err != nil || config.Object == nil {
		return "", errors.New("it holds no sound ClusterConfiguration")
	}
	lacking := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(sans, name) })
	if len(lacking) == 0 {
		return document, nil
	}
	if err := unstructured.SetNestedStringSlice(config.Object, append(sans, lacking...), "apiServer", "certSANs"); err != nil {
		return "", err
	}
	edited, err := yaml.Marshal(config.Object)
	return string(edited), err
}

// ContainerReady reports whether kubelet has said so of a system pod's container with that ID.
func (a *API) ContainerReady(ctx context.Context, pod, id string) bool {
	found, err := a.core.Pods(metav1.NamespaceSystem).Get(ctx, pod, metav1.GetOptions{})
	return err == nil && slices.ContainsFunc(found.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.Ready && strings.HasSuffix(status.ContainerID, "://"+id)
	})
}

// Heartbeat is when a node's kubelet last renewed its lease, by its own clock, or zero if that is not
// known. Unlike a Node's status, it does not look fresh after an outage.
func (a *API) Heartbeat(ctx context.Context, node string) time.Time {
	lease, err := a.clientset.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.UTC()
}
