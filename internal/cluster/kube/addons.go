package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The names of kubeadm's add-ons, and of their containers.
const (
	proxyName = "kube-proxy"
	dnsName   = "coredns"
)

// Addon is the state of one of kubeadm's two. It is zero for one that the cluster lacks.
type Addon struct {
	Image string
	// Updating says that some pod is old or not ready.
	Updating bool
}

func imageOf(pod corev1.PodSpec, container string) string {
	for _, each := range pod.Containers {
		if each.Name == container {
			return each.Image
		}
	}
	return ""
}

// Proxy looks at kube-proxy.
func (a *API) Proxy(ctx context.Context) (Addon, error) {
	set, err := optional(a.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, proxyName, metav1.GetOptions{}))
	if err != nil {
		return Addon{}, fmt.Errorf("read the DaemonSet %s: %w", proxyName, err)
	} else if set == nil {
		return Addon{}, nil
	}
	status, wanted := set.Status, set.Status.DesiredNumberScheduled
	return Addon{
		Image:    imageOf(set.Spec.Template.Spec, proxyName),
		Updating: status.ObservedGeneration < set.Generation || status.UpdatedNumberScheduled < wanted || status.NumberAvailable < wanted,
	}, nil
}

// CoreDNS looks at cluster DNS.
func (a *API) CoreDNS(ctx context.Context) (Addon, error) {
	set, err := optional(a.clientset.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, dnsName, metav1.GetOptions{}))
	if err != nil {
		return Addon{}, fmt.Errorf("read the Deployment %s: %w", dnsName, err)
	} else if set == nil {
		return Addon{}, nil
	}
	status, wanted := set.Status, *set.Spec.Replicas
	return Addon{
		Image:    imageOf(set.Spec.Template.Spec, dnsName),
		Updating: status.ObservedGeneration < set.Generation || status.UpdatedReplicas < wanted || status.Replicas > wanted || status.AvailableReplicas < wanted,
	}, nil
}

// RestartProxy replaces kube-proxy's pods, unless they were started for the settings with this digest.
func (a *API) RestartProxy(ctx context.Context, digest string) error {
	patch := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"slipway.io/settings": %q}}}}}`, digest)
	if _, err := a.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem).Patch(ctx, proxyName, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("restart %s: %w", proxyName, err)
	}
	return nil
}

// SetDNSImage changes nothing else, so that the user's Corefile, replicas and limits stay.
func (a *API) SetDNSImage(ctx context.Context, image string) error {
	patch := fmt.Appendf(nil, `{"spec": {"template": {"spec": {"containers": [{"name": %q, "image": %q}]}}}}`, dnsName, image)
	if _, err := a.clientset.AppsV1().Deployments(metav1.NamespaceSystem).Patch(ctx, dnsName, types.StrategicMergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("upgrade CoreDNS: %w", err)
	}
	return nil
}
