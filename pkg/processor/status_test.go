package processor

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestStatusOfAbsentAndBrokenClusters(t *testing.T) {
	b := newBench(t, 2)
	if _, err := Status(t.Context(), b.file, b.opts); !errors.Is(err, ErrNoCluster) {
		t.Errorf("got %v", err)
	}

	// The fake node's answer is not facts.
	b.driver.states = map[string]infradriver.State{master: infradriver.Stopped, worker1: infradriver.Running}
	result, err := Status(t.Context(), b.file, b.opts)
	check(t, err)
	var got []NodeStatus
	for _, node := range result.Nodes {
		got = append(got, node.Status)
	}
	if want := []NodeStatus{NodeStopped, NodeUnreachable, NodeAbsent}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err = Kubeconfig(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "", "", "no running master")
}

func TestStatusOfARunningMachine(t *testing.T) {
	registered := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"}}}
	ready := registered.DeepCopy()
	ready.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	member := &run.Member{Machine: &infradriver.Machine{State: infradriver.Running, Node: &fakeNode{}}}
	for want, inAPI := range map[NodeStatus]*corev1.Node{NodeUnknown: nil, NodeNotJoined: {}, NodeNotReady: registered, NodeReady: ready} {
		if got := statusOf(member, inAPI, want != NodeUnknown); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
