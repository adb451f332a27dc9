package install

import (
	"maps"
	"strings"
	"testing"
)

func TestStagingLeavesWhatRunsAlone(t *testing.T) {
	master, _ := specs(t)
	node := newNode(t, master)
	node.install(master)
	whole := maps.Clone(node.files)
	for _, path := range []string{programDir + "/kubeadm", programDir + "/kubelet", programDir + "/runc", containerdPath, RecordPath} {
		node.put(path, whole[path].Mode, []byte("older"))
	}
	images := maps.Clone(node.images)
	clear(node.images)
	node.history = nil

	plan := node.plan(master)
	check(t, plan.Stage(t.Context(), node, silent{}))
	for path, want := range map[string]bool{
		programDir + "/kubeadm": true, RecordPath: true, programDir + "/kubelet": false, programDir + "/runc": false, containerdPath: false,
	} {
		if staged := node.files[path].File == whole[path].File; staged != want {
			t.Errorf("%s: staged is %v", path, staged)
		}
	}
	if history := strings.Join(node.history, "\n"); !maps.Equal(node.images, images) || strings.Contains(history, "activate") || strings.Contains(history, restartDir) {
		t.Errorf("staging did:\n%s", history)
	}
	check(t, plan.Apply(t.Context(), node, silent{}))
	if left := node.plan(master).Left(); len(left) > 0 {
		t.Errorf("left after both parts: %q", left)
	}
}
