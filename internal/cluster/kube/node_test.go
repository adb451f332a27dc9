package kube

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func taint(key, value string) corev1.Taint {
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}
}

func TestASpecManagesOnlyItsOwnLabelsAndTaints(t *testing.T) {
	first := NodeSpec{
		Labels: map[string]string{"tier": "web", "dropped": "x"}, Taints: []corev1.Taint{taint("kept", "1"), taint("dropped", "")},
		PodCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.1.0/24")},
	}
	node := first.applyTo(&corev1.Node{})
	sameKey := corev1.Taint{Key: "dropped", Effect: corev1.TaintEffectNoExecute}
	node.Labels["theirs"], node.Spec.Taints = "y", append(node.Spec.Taints, sameKey)
	if !first.Matches(node) || first.Matches(nil) {
		t.Errorf("matches with others' additions: %t; with no Node: %t", first.Matches(node), first.Matches(nil))
	}

	second := NodeSpec{
		Labels: map[string]string{"tier": "db"}, Taints: []corev1.Taint{taint("kept", "2")},
		PodCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.2.0/24")},
	}
	got := second.applyTo(node)
	if second.Matches(node) || !second.Matches(got) {
		t.Errorf("matches before: %t; after: %t", second.Matches(node), second.Matches(got))
	}
	if diff := cmp.Diff(map[string]string{"tier": "db", "theirs": "y"}, got.Labels); diff != "" {
		t.Error(diff)
	}
	want := corev1.NodeSpec{
		PodCIDR: "100.64.1.0/24", PodCIDRs: []string{"100.64.1.0/24"}, Taints: []corev1.Taint{taint("kept", "2"), sameKey},
	}
	if diff := cmp.Diff(want, got.Spec); diff != "" {
		t.Error(diff)
	}
}

func TestNodeConditions(t *testing.T) {
	reported := func(ready corev1.ConditionStatus, taints ...corev1.Taint) *corev1.Node {
		return &corev1.Node{Spec: corev1.NodeSpec{Taints: taints}, Status: corev1.NodeStatus{
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeDiskPressure, Status: corev1.ConditionTrue}, {Type: corev1.NodeReady, Status: ready}},
		}}
	}
	for name, test := range map[string]struct {
		node *corev1.Node
		want [3]bool
	}{
		"absent":        {nil, [3]bool{}},
		"made ahead":    {&corev1.Node{}, [3]bool{}},
		"not ready":     {reported(corev1.ConditionFalse), [3]bool{true}},
		"still tainted": {reported(corev1.ConditionTrue, taint(corev1.TaintNodeNotReady, "")), [3]bool{true, true}},
		"user's taint":  {reported(corev1.ConditionTrue, taint("dedicated", "web")), [3]bool{true, true, true}},
	} {
		if got := [3]bool{Registered(test.node), Ready(test.node), Schedulable(test.node)}; got != test.want {
			t.Errorf("%s: registered, ready, schedulable are %v, want %v", name, got, test.want)
		}
	}
}

func TestANodeThatIsMadeAheadHasRoomForStaticPods(t *testing.T) {
	node := NodeSpec{Name: "a", MilliCPUs: 2000, MemoryBytes: 1 << 30}.newNode()
	room := node.Status.Allocatable
	if room.Pods().Value() < 4 || room.Cpu().MilliValue() != 2000 || room.Memory().Value() != 1<<30 || Registered(node) {
		t.Errorf("got %+v", node.Status)
	}
}
