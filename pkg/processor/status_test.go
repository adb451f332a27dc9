package processor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

func TestEveryCommandNamesAnAbsentClusterAlike(t *testing.T) {
	b, ctx := newBench(t, 1), t.Context()
	for name, command := range map[string]func() error{
		"Backup":     func() error { return errorOf(Backup(ctx, b.file, filepath.Join(t.TempDir(), "b.tar.gz"), b.opts)) },
		"Certs":      func() error { return errorOf(Certs(ctx, b.file, b.opts)) },
		"RenewCerts": func() error { return errorOf(RenewCerts(ctx, b.file, nil, b.opts)) },
		"LoadImage":  func() error { return errorOf(LoadImage(ctx, b.file, ImageSources{Names: []string{"a:1"}}, b.opts)) },
		"Kubeconfig": func() error { return errorOf(Kubeconfig(ctx, b.file, b.opts)) },
		"ScaleUp":    func() error { return errorOf(ScaleUp(ctx, b.file, Scale{Nodes: "1"}, b.opts)) },
		"Start":      func() error { return errorOf(Start(ctx, b.file, b.opts)) },
	} {
		if err := command(); !errors.Is(err, ErrNoCluster) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// wantProblems takes the start of each, as "kind node: message".
func wantProblems(t *testing.T, health *Health, want ...string) {
	t.Helper()
	if len(health.Problems) != len(want) {
		t.Fatalf("got %+v, want %q", health.Problems, want)
	}
	for i, problem := range health.Problems {
		if got := fmt.Sprintf("%s %s: %s", problem.Kind, problem.Node, problem.Message); !strings.HasPrefix(got, want[i]) {
			t.Errorf("got %q, want %q", got, want[i])
		}
	}
}

func TestHealthOfABrokenCluster(t *testing.T) {
	b := newBench(t, 2)
	b.driver.states = map[string]infradriver.State{master: infradriver.Stopped, worker1: infradriver.Running}
	health, err := CheckHealth(t.Context(), b.file, b.opts)
	check(t, err)
	wantProblems(t, health, "node "+master+": the container is stopped", "node "+worker1+": the node is Unreachable",
		"drift "+worker2+": the node is gone", "api : the Kubernetes API does not answer")
	_, err = RecordedClusterfile(t.Context(), b.file, b.opts)
	wantFailure(t, err, CodeRefused, "", "", "no master that has the cluster's record")
}
