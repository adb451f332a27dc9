package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/retry"
)

// managedAnnotation lists the labels and taints that Slipway set, so that it can take off the
// ones that the Clusterfile drops and leave everyone else's.
const managedAnnotation = "slipway.io/managed"

type managed struct {
	Labels []string `json:"labels,omitempty"`
	Taints []string `json:"taints,omitempty"`
}

// NodeSpec is the part of a Node that Slipway decides.
type NodeSpec struct {
	Name                string
	PodCIDRs            []netip.Prefix
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
	// MilliCPUs and MemoryBytes stand for the node's capacity until its kubelet has reported.
	MilliCPUs, MemoryBytes int64
}

func taintID(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

// applyTo returns the Node as the spec wants it.
func (s NodeSpec) applyTo(original *corev1.Node) *corev1.Node {
	node := original.DeepCopy()
	var before managed
	_ = json.Unmarshal([]byte(node.Annotations[managedAnnotation]), &before) // absent on a new Node
	now := managed{Labels: slices.Sorted(maps.Keys(s.Labels))}

	for _, key := range before.Labels {
		delete(node.Labels, key)
	}
	for key, value := range s.Labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	for _, taint := range s.Taints {
		now.Taints = append(now.Taints, taintID(taint))
		if i := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return taint.MatchTaint(&t) }); i >= 0 {
			node.Spec.Taints[i].Value = taint.Value
		} else {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.Contains(before.Taints, taintID(t)) && !slices.Contains(now.Taints, taintID(t))
	})
	slices.Sort(now.Taints)
	encoded, _ := json.Marshal(now) // lists of strings always encode
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, managedAnnotation, string(encoded))
	for key, value := range s.Annotations {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
	}

	// Kubernetes lets these be set only once.
	if len(node.Spec.PodCIDRs) == 0 && len(s.PodCIDRs) > 0 {
		for _, pods := range s.PodCIDRs {
			node.Spec.PodCIDRs = append(node.Spec.PodCIDRs, pods.String())
		}
		node.Spec.PodCIDR = node.Spec.PodCIDRs[0]
	}
	return node
}

// newNode has room for pods from the start. A kubelet admits pods against the Node that it finds,
// even before its own first report, and gives up for good on a static pod that does not fit.
func (s NodeSpec) newNode() *corev1.Node {
	const kubeletsMaxPods = 110
	room := corev1.ResourceList{
		corev1.ResourcePods:   *resource.NewQuantity(kubeletsMaxPods, resource.DecimalSI),
		corev1.ResourceCPU:    *resource.NewMilliQuantity(s.MilliCPUs, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(s.MemoryBytes, resource.BinarySI),
	}
	return s.applyTo(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.Name}, Status: corev1.NodeStatus{Capacity: room, Allocatable: room}})
}

// Matches reports whether the Node, which may be nil, is as the spec wants it.
func (s NodeSpec) Matches(node *corev1.Node) bool {
	return node != nil && equality.Semantic.DeepEqual(node, s.applyTo(node))
}

// Node returns the Node of that name, or nil.
func (a *API) Node(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := optional(a.core.Nodes().Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return nil, fmt.Errorf("read Node %s: %w", name, err)
	}
	return node, nil
}

// Nodes lists every Node.
func (a *API) Nodes(ctx context.Context) ([]corev1.Node, error) {
	list, err := a.core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list Nodes: %w", err)
	}
	return list.Items, nil
}

// EnsureNode creates or updates a Node, even while its kubelet does the same.
func (a *API) EnsureNode(ctx context.Context, spec NodeSpec) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 30
	err := retry.OnError(backoff, raced, func() error {
		node, err := a.Node(ctx, spec.Name)
		switch {
		case err != nil:
		case node == nil:
			_, err = a.core.Nodes().Create(ctx, spec.newNode(), metav1.CreateOptions{})
		case !spec.Matches(node):
			_, err = a.core.Nodes().Update(ctx, spec.applyTo(node), metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("write Node %s: %w", spec.Name, err)
	}
	return nil
}

// DeleteNode removes a Node, if there is one.
func (a *API) DeleteNode(ctx context.Context, name string) error {
	if err := a.core.Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete Node %s: %w", name, err)
	}
	return nil
}

// AwaitNode watches a Node until it satisfies done.
func (a *API) AwaitNode(ctx context.Context, name string, done func(*corev1.Node) bool) error {
	byName := fields.OneTermEqualSelector("metadata.name", name).String()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = byName
			return a.core.Nodes().List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = byName
			return a.core.Nodes().Watch(ctx, options)
		},
	}
	_, err := watchtools.UntilWithSync(ctx, source, &corev1.Node{}, nil, func(event watch.Event) (bool, error) {
		node, ok := event.Object.(*corev1.Node)
		return ok && event.Type != watch.Deleted && done(node), nil
	})
	return err
}

// Registered reports whether a kubelet has reported on the Node, which may be nil.
func Registered(node *corev1.Node) bool {
	return node != nil && node.Status.NodeInfo.KubeletVersion != ""
}

// Ready reports whether the Node, which may be nil, is Ready.
func Ready(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Schedulable reports whether the Node is Ready and the scheduler has been told so.
func Schedulable(node *corev1.Node) bool {
	return Ready(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
}
