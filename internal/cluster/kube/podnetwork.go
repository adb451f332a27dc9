package kube

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// forwardsAll finds the line of a Corefile that passes every other name on.
var forwardsAll = regexp.MustCompile(`(?m)^\s*forward\s+\.\s`)

// PodNetwork is what pods should be able to reach.
type PodNetwork struct {
	// DNS is nil without kubeadm's CoreDNS or kube-proxy, and then the rest is of no use.
	DNS        *DNS
	APIService netip.AddrPort
	// DNSPods are those that are ready.
	DNSPods []DNSPod
	// DNSPolicy names a NetworkPolicy that applies to them, if there is one.
	DNSPolicy string
	// ForwardsDNS says that CoreDNS is set to answer for outside names.
	ForwardsDNS bool
}

// DNSPod is a pod of cluster DNS.
type DNSPod struct {
	Node    string
	Address netip.Addr
}

// PodNetwork reads its parts side by side.
func (a *API) PodNetwork(ctx context.Context) (*PodNetwork, error) {
	var network PodNetwork
	var service *corev1.Service
	var pods *corev1.PodList
	var policies *networkingv1.NetworkPolicyList
	var settings *corev1.ConfigMap
	var group errgroup.Group
	group.Go(func() (err error) { network.DNS, err = a.DNS(ctx); return err })
	group.Go(func() (err error) {
		service, err = a.core.Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		return err
	})
	group.Go(func() (err error) {
		pods, err = a.core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: dnsSelector})
		return err
	})
	group.Go(func() (err error) {
		policies, err = a.clientset.NetworkingV1().NetworkPolicies(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
		return err
	})
	group.Go(func() (err error) {
		settings, err = optional(a.core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, dnsName, metav1.GetOptions{}))
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("read what pods should reach: %w", err)
	}

	address, err := netip.ParseAddr(service.Spec.ClusterIP)
	if err != nil {
		return nil, fmt.Errorf("the Service kubernetes: %w", err)
	}
	network.APIService = netip.AddrPortFrom(address, 443)
	network.ForwardsDNS = settings != nil && forwardsAll.MatchString(settings.Data["Corefile"])
	network.takeDNSPods(pods.Items, policies.Items)
	return &network, nil
}

func (n *PodNetwork) takeDNSPods(pods []corev1.Pod, policies []networkingv1.NetworkPolicy) {
	for _, pod := range pods {
		address, err := netip.ParseAddr(pod.Status.PodIP)
		if err != nil || pod.DeletionTimestamp != nil || !PodReady(&pod) {
			continue
		}
		n.DNSPods = append(n.DNSPods, DNSPod{pod.Spec.NodeName, address})
		for _, policy := range policies {
			if selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
				n.DNSPolicy = policy.Namespace + "/" + policy.Name
			}
		}
	}
}

// NetworkPolicies names all of them, with their namespaces.
func (a *API) NetworkPolicies(ctx context.Context) (names []string, _ error) {
	list, err := a.clientset.NetworkingV1().NetworkPolicies("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list each NetworkPolicy: %w", err)
	}
	for _, policy := range list.Items {
		names = append(names, policy.Namespace+"/"+policy.Name)
	}
	return names, nil
}
