package support

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const maxObjects = 2000

var errTooMany = errors.New("only the first 2000 are included")

// AddAPI adds the Nodes, and the pods and events of kube-system.
func (b *Bundle) AddAPI(ctx context.Context, api *kube.API) {
	ctx, cancel := context.WithTimeout(ctx, partPatience)
	defer cancel()
	if nodes, err := api.Nodes(ctx); err != nil {
		b.Miss("api/nodes.json", err)
	} else {
		addObjects(b, "api/nodes.json", nodes, "", func(node *corev1.Node) { trimMeta(&node.ObjectMeta) })
	}
	if pods, err := api.SystemPods(ctx, maxObjects); err != nil {
		b.Miss("api/pods.json", err)
	} else {
		addObjects(b, "api/pods.json", pods.Items, pods.Continue, trimPod)
	}
	if events, err := api.SystemEvents(ctx, maxObjects); err != nil {
		b.Miss("api/events.json", err)
	} else {
		addObjects(b, "api/events.json", events.Items, events.Continue, func(event *corev1.Event) { trimMeta(&event.ObjectMeta) })
	}
}

func addObjects[T any](b *Bundle, name string, objects []T, more string, trim func(*T)) {
	for i := range objects {
		trim(&objects[i])
	}
	if AddJSON(b, name, objects); more != "" {
		b.Miss(name, errTooMany)
	}
}

// trimMeta drops annotations, in which kubectl keeps a copy of the whole object.
func trimMeta(meta *metav1.ObjectMeta) { meta.Annotations, meta.ManagedFields = nil, nil }

// trimPod keeps only the fields that cannot hold a secret. Variables, arguments, probes, volumes
// and the last words of a container all can.
func trimPod(pod *corev1.Pod) {
	trimMeta(&pod.ObjectMeta)
	bare := func(containers []corev1.Container) (kept []corev1.Container) {
		for _, c := range containers {
			kept = append(kept, corev1.Container{Name: c.Name, Image: c.Image, Ports: c.Ports, Resources: c.Resources})
		}
		return kept
	}
	spec := pod.Spec
	pod.Spec = corev1.PodSpec{
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, HostNetwork: spec.HostNetwork,
		PriorityClassName: spec.PriorityClassName, InitContainers: bare(spec.InitContainers), Containers: bare(spec.Containers),
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if ended != nil {
				ended.Message = ""
			}
		}
	}
}
