package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// NodeDrift says how a Node lacks the given labels and taints, or others that Slipway has set.
func NodeDrift(node *corev1.Node, labels map[string]string, taints []corev1.Taint) []string {
	var set managed
	_ = json.Unmarshal([]byte(node.Annotations[managedAnnotation]), &set) // without it, only the given ones count
	var drift []string
	keys := slices.AppendSeq(set.Labels, maps.Keys(labels))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if now, found := node.Labels[key]; !found {
			drift = append(drift, "the label "+key+" is missing")
		} else if want, given := labels[key]; given && now != want {
			drift = append(drift, fmt.Sprintf("the label %s is %q, not %q", key, now, want))
		}
	}
	ids, values := set.Taints, map[string]string{}
	for _, taint := range taints {
		ids, values[taintID(taint)] = append(ids, taintID(taint)), taint.Value
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return taintID(t) == id }); i < 0 {
			drift = append(drift, "the taint "+id+" is missing")
		} else if want, given := values[id]; given && node.Spec.Taints[i].Value != want {
			drift = append(drift, fmt.Sprintf("the taint %s is %q, not %q", id, node.Spec.Taints[i].Value, want))
		}
	}
	return drift
}

// HeardSince reports whether the Node's status is from after a moment on the node's own clock.
func (a *API) HeardSince(ctx context.Context, node *corev1.Node, moment time.Time) bool {
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && !c.LastHeartbeatTime.Time.Before(moment)
	}) {
		return true
	}
	// Some kubelets do not repeat a status that a restart left as it was. One that has been
	// renewing its Lease for this long has had its turn to correct it.
	const turn = 45 * time.Second
	return a.Heartbeat(ctx, node.Name).After(moment.Add(turn))
}

// DNS is where cluster DNS answers, and for which domain.
type DNS struct{ Server, Domain string }

// DNS returns nil for a cluster that was made without kubeadm's CoreDNS or kube-proxy.
func (a *API) DNS(ctx context.Context) (*DNS, error) {
	stored, err := a.core.ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read kubeadm's settings: %w", err)
	}
	var config struct {
		DNS, Proxy struct{ Disabled bool }
		Networking struct{ DNSDomain string }
	}
	if err := yaml.Unmarshal([]byte(stored.Data["ClusterConfiguration"]), &config); err != nil {
		return nil, fmt.Errorf("read kubeadm's settings: %w", err)
	}
	if config.DNS.Disabled || config.Proxy.Disabled {
		return nil, nil
	}
	service, err := a.core.Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("find cluster DNS: %w", err)
	}
	return &DNS{Server: service.Spec.ClusterIP, Domain: config.Networking.DNSDomain}, nil
}

// SystemPods lists at most limit pods of kube-system.
func (a *API) SystemPods(ctx context.Context, limit int64) (*corev1.PodList, error) {
	return a.core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{Limit: limit})
}

// SystemWarnings lists at most limit warning events of kube-system.
func (a *API) SystemWarnings(ctx context.Context, limit int64) (*corev1.EventList, error) {
	return a.core.Events(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{Limit: limit, FieldSelector: "type=" + corev1.EventTypeWarning})
}

// SystemEvents lists at most limit events of kube-system.
func (a *API) SystemEvents(ctx context.Context, limit int64) (*corev1.EventList, error) {
	return a.core.Events(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{Limit: limit})
}
