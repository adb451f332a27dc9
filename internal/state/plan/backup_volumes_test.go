package plan_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/apps/storage"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func ownVolume(name, node string) corev1.PersistentVolume {
	return *storage.Moved(corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: install.VolumesDir + "/" + name}},
		ClaimRef:               &corev1.ObjectReference{Namespace: "shop", Name: name, UID: "1"},
	}}, node)
}

func TestWhereARestorePutsVolumes(t *testing.T) {
	w := fake.New(t)
	const master = "{roles: [master], names: [m], ips: [192.0.2.20]}"
	saved := &backupfile.Contents{Record: w.Running("hosts: [{roles: [master], ips: [192.0.2.2]}, {roles: [node], ips: [192.0.2.3]}, {roles: [node], ips: [192.0.2.4], labels: {disk: ssd}}]", "").Record}
	for name, node := range map[string]string{"a": "host1", "b": "host2", "c": "host1"} {
		saved.Volumes, saved.PersistentVolumes = append(saved.Volumes, backupfile.VolumeSet{Node: node, Folders: []string{name}}), append(saved.PersistentVolumes, ownVolume(name, node))
	}
	slices.SortFunc(saved.Volumes, func(a, b backupfile.VolumeSet) int { return slices.Compare(a.Folders, b.Folders) })
	for name, test := range map[string]struct {
		workers, want string
		moves         int
	}{
		"the same names":    {"{roles: [node], names: [host2, host1], ips: [192.0.2.21, 192.0.2.22]}", "host1 host2 host1", 0},
		"other names":       {"{roles: [node], names: [x, y], ips: [192.0.2.21, 192.0.2.22]}", "x y x", 3},
		"one name is taken": {"{roles: [node], names: [host2, y], ips: [192.0.2.21, 192.0.2.22]}", "y host2 y", 2},
		"the same address":  {"{roles: [node], names: [x, y], ips: [192.0.2.21, 192.0.2.3]}", "y x y", 3},
		"fewer workers":     {"{roles: [node], names: [x], ips: [192.0.2.21]}", "x x x", 3},
		"no worker":         {"", "m m m", 3},
		"a tainted worker":  {"{roles: [node], names: [x], ips: [192.0.2.21], taints: ['gpu:NoSchedule']}, {roles: [node], names: [y], ips: [192.0.2.22]}", "y y y", 3},
		"a label":           {"{roles: [node], names: [x, y], ips: [192.0.2.21, 192.0.2.22]}, {roles: [node], names: [z], ips: [192.0.2.23], labels: {disk: ssd}}", "x z x", 3},
	} {
		c := w.Bare("hosts: ["+master+", "+test.workers+"]", "")
		c.Request.Backup = saved
		made := c.MustPlan()
		var got []string
		for _, placed := range made.Placements {
			got = append(got, placed.To)
		}
		if moves := made.Moves(saved.PersistentVolumes); strings.Join(got, " ") != test.want || len(moves) != test.moves {
			t.Errorf("%s: on %q, with %d moves", name, got, len(moves))
		}
	}
}

func TestVolumesThatABackupLacksAreNamed(t *testing.T) {
	shared, free := ownVolume("shared", "one"), ownVolume("free", "one")
	shared.Spec.PersistentVolumeSource, free.Spec.ClaimRef = corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{}}, nil
	got := plan.Uncovered([]corev1.PersistentVolume{ownVolume("held", "one"), ownVolume("away", "two"), shared, free}, []backupfile.VolumeSet{{Node: "one", Folders: []string{"held", "away"}}})
	if len(got.Own) != 1 || got.Own[0].Name != "away" || len(got.Other) != 1 || got.Other[0].Claim != "shop/shared" {
		t.Errorf("got %+v", got)
	}
}
