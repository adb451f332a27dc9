package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// Cluster is what the API knows of one Node and of the system's pods. Any part may be missing.
type Cluster struct {
	Node     *corev1.Node
	Pods     []corev1.Pod
	Warnings []corev1.Event
}

// Ask takes what the API gives in a few seconds. It works after ctx has ended.
func Ask(ctx context.Context, api *kube.API, node string) (seen Cluster) {
	const most = 2000
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	seen.Node, _ = api.Node(ctx, node) // the logs must do without
	if pods, err := api.SystemPods(ctx, most); err == nil {
		seen.Pods = pods.Items
	}
	if events, err := api.SystemWarnings(ctx, most); err == nil {
		seen.Warnings = events.Items
	}
	return seen
}

// Explain tells what is wrong with a node, or with those of its system pods that sources name. It
// returns that, and the sources of Logs that bear on it: all of them if nothing is wrong.
func (c Cluster) Explain(node string, sources []string) (findings string, related []string) {
	const mostPods = 3
	var text strings.Builder
	var units []string
	network := false
	for _, source := range sources {
		if strings.HasSuffix(source, ".service") {
			units = append(units, source)
			continue
		}
		pods := c.stalled(node, source)
		for _, pod := range pods[:min(len(pods), mostPods)] {
			lines := append(podState(pod), c.warnings(pod)...)
			fmt.Fprintf(&text, "--- pod %s, on %s\n%s\n", pod.Name, cmp.Or(pod.Spec.NodeName, "no node yet"), strings.Join(lines, "\n"))
			network = network || (pod.Spec.NodeName == node && slices.ContainsFunc(lines, namesNetwork))
		}
		// Any other log is that of an earlier pod.
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node && hasRun(pod) }) {
			related = append(related, source)
		}
	}
	if text.Len() == 0 {
		related = slices.Clone(sources)
	} else {
		related = append(units, related...)
	}
	// A node that is not Ready still runs static pods.
	if lines := c.conditions(); len(lines) > 0 && (text.Len() > 0 || len(units) == len(sources)) {
		fmt.Fprintf(&text, "--- Node %s\n%s\n", node, strings.Join(lines, "\n"))
		network = network || slices.ContainsFunc(lines, namesNetwork)
	}
	if network {
		related = append(related, PodNetwork)
	}
	return text.String(), related
}

func hasRun(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Waiting == nil || status.LastTerminationState.Terminated != nil
	})
}

func namesNetwork(line string) bool {
	return strings.Contains(line, "NetworkPluginNotReady") || strings.Contains(line, "failed to setup network") || strings.Contains(line, "failed to set up pod")
}

// stalled returns the pods with that container that are not ready: the node's own, or if it has none, the others.
func (c Cluster) stalled(node, container string) []corev1.Pod {
	pods := slices.DeleteFunc(slices.Clone(c.Pods), func(pod corev1.Pod) bool {
		return !slices.ContainsFunc(pod.Spec.Containers, func(each corev1.Container) bool { return each.Name == container })
	})
	if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == node }) {
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != node && pod.Spec.NodeName != "" })
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return kube.PodReady(&pod) })
}

func podState(pod corev1.Pod) []string {
	lines := []string{line(string(cmp.Or(pod.Status.Phase, corev1.PodPending))+", not ready", pod.Status.Message)}
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil {
			lines = append(lines, line(waiting.Reason, waiting.Message))
		}
		if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil {
			lines = append(lines, line(fmt.Sprintf("exited with %d (%s)", ended.ExitCode, ended.Reason), ended.Message))
		}
	}
	return lines
}

// warnings has the last of each reason, oldest first.
func (c Cluster) warnings(pod corev1.Pod) (lines []string) {
	events := slices.DeleteFunc(slices.Clone(c.Warnings), func(event corev1.Event) bool {
		about := event.InvolvedObject
		// The scheduler's complaints are over once the pod has a node.
		return about.Kind != "Pod" || about.Name != pod.Name || (event.Reason == "FailedScheduling" && pod.Spec.NodeName != "")
	})
	when := func(event corev1.Event) time.Time { return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time) }
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return when(a).Compare(when(b)) })
	for i, event := range events {
		if !slices.ContainsFunc(events[i+1:], func(later corev1.Event) bool { return later.Reason == event.Reason }) {
			lines = append(lines, line(event.Reason, event.Message))
		}
	}
	return lines
}

func (c Cluster) conditions() (lines []string) {
	if c.Node == nil {
		return nil
	}
	for _, condition := range c.Node.Status.Conditions {
		if isReady := condition.Type == corev1.NodeReady; isReady != (condition.Status == corev1.ConditionTrue) {
			lines = append(lines, line(fmt.Sprintf("%s is %s (%s)", condition.Type, condition.Status, condition.Reason), condition.Message))
		}
	}
	return lines
}

func line(what, message string) string {
	if message == "" {
		return what
	}
	return fmt.Sprintf("%s: %.500s", what, strings.Join(strings.Fields(message), " "))
}
