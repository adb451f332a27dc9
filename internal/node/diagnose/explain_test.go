package diagnose

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExplainShowsOnlyWhatBearsOnTheWait(t *testing.T) {
	pod := func(container, node string, ready corev1.ConditionStatus) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: container + "-" + node},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: container}}},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
		}
	}
	warning := func(pod, reason, message string, second int64) corev1.Event {
		return corev1.Event{InvolvedObject: corev1.ObjectReference{Kind: "Pod", Name: pod}, Reason: reason, Message: message, LastTimestamp: metav1.Unix(second, 0)}
	}
	notReady := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: "False"}, {Type: corev1.NodeReady, Status: "False", Reason: "KubeletNotReady", Message: "NetworkPluginNotReady"},
	}}}
	crashing := pod("coredns", "a", "False")
	crashing.Status.Phase, crashing.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{{
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}},
	}}
	dns := []string{"kube-proxy", "coredns", "kube-scheduler"}

	for name, test := range map[string]struct {
		seen             Cluster
		sources, related []string
		want             string
	}{
		"no API": {sources: dns, related: dns},
		"another node's trouble": {
			seen: Cluster{Pods: []corev1.Pod{pod("kube-proxy", "a", "True"), pod("kube-proxy", "b", "False")}}, sources: dns, related: dns,
		},
		"a pod without a network": {
			seen: Cluster{Pods: []corev1.Pod{pod("kube-proxy", "a", "True"), pod("coredns", "a", "False")}, Warnings: []corev1.Event{
				warning("coredns-a", "FailedCreatePodSandBox", "failed to setup network:\n no calico", 3), warning("coredns-a", "FailedCreatePodSandBox", "older", 2),
				warning("coredns-a", "FailedScheduling", "over", 1), warning("kube-proxy-a", "Unhealthy", "over", 1),
			}},
			sources: dns, related: []string{PodNetwork},
			want: "--- pod coredns-a, on a\nPending, not ready\nFailedCreatePodSandBox: failed to setup network: no calico\n",
		},
		"a pod that has run": {
			seen: Cluster{Pods: []corev1.Pod{crashing}}, sources: dns, related: []string{"coredns"},
			want: "--- pod coredns-a, on a\nRunning, not ready\nCrashLoopBackOff\nexited with 137 (OOMKilled)\n",
		},
		"a pod without a node": {
			seen:    Cluster{Pods: []corev1.Pod{pod("coredns", "", "False")}, Warnings: []corev1.Event{warning("coredns-", "FailedScheduling", "a taint", 1)}},
			sources: dns, want: "--- pod coredns-, on no node yet\nPending, not ready\nFailedScheduling: a taint\n",
		},
		"a node that is not Ready": {
			seen: Cluster{Node: notReady}, sources: []string{"kubelet.service"}, related: []string{"kubelet.service", PodNetwork},
			want: "--- Node a\nReady is False (KubeletNotReady): NetworkPluginNotReady\n",
		},
		"a static pod on such a node": {seen: Cluster{Node: notReady}, sources: []string{"kubelet.service", "etcd"}, related: []string{"kubelet.service", "etcd"}},
	} {
		if got, related := test.seen.Explain("a", test.sources); got != test.want || !slices.Equal(related, test.related) {
			t.Errorf("%s: got the logs of %q, and:\n%s", name, related, got)
		}
	}
}
