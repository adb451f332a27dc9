package controlplane

import (
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/node/revision"
	"github.com/slipway/slipway/internal/node/staticpod"
)

func TestOnlyOutdatedLeftoversAreReplaced(t *testing.T) {
	manifests := map[staticpod.Pod]revision.Change{
		staticpod.Etcd:              {Path: "etcd", Now: []byte("old"), Next: []byte("new")},
		staticpod.APIServer:         {Path: "api", Now: []byte("old"), Next: []byte("new")},
		staticpod.ControllerManager: {Path: "unchanged", Now: []byte("same"), Next: []byte("same")},
		staticpod.Scheduler:         {Path: "not written yet", Next: []byte("new")},
	}
	api, both := []staticpod.Pod{staticpod.APIServer}, []staticpod.Pod{staticpod.APIServer, staticpod.Etcd}
	for name, test := range map[string]struct {
		established, founder bool
		replaced             []string
		ended                []staticpod.Pod
	}{
		"the first master":         {false, true, []string{"api", "etcd"}, both},
		"a master that is joining": {false, false, []string{"api", "etcd"}, api},
		"a master that has served": {true, true, []string{"api"}, api},
	} {
		changes, ended := leftoverPods(func(pod staticpod.Pod) revision.Change { return manifests[pod] }, test.established, test.founder)
		var replaced []string
		for _, change := range changes {
			replaced = append(replaced, change.Path)
		}
		if !slices.Equal(replaced, test.replaced) || !slices.Equal(ended, test.ended) {
			t.Errorf("%s: replaced %v and ended %v, want %v and %v", name, replaced, ended, test.replaced, test.ended)
		}
	}
}
