package storage

import (
	"cmp"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestWhichNodesHaveAVolumesData(t *testing.T) {
	nodes := []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{
		"kubernetes.io/hostname": "host-a", "rack": "1", "topology.kubernetes.io/zone": "east", "disks.example/id": "a",
	}}}}
	const local, driver = "local: {path: /data/}", "csi: {driver: disks.example, volumeHandle: x}"
	for _, test := range []struct{ source, key, value, want string }{
		{local, "kubernetes.io/hostname", "host-a", "[a] /data"},
		{local, "rack", "1", "[a] /data"},
		{local, "kubernetes.io/hostname", "gone", "[gone] /data"},
		{"hostPath: {path: /data}", "kubernetes.io/hostname", "host-a", "[a] /data"},
		{driver, "disks.example/id", "a", "[a] "},
		{driver, "topology.disks.example/node", "gone", "[gone] "},
		{driver, "topology.kubernetes.io/zone", "east", "[] "},
	} {
		var stored corev1.PersistentVolume
		check(t, yaml.Unmarshal(fmt.Appendf(nil, `spec: {%s, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%q]}]}]}}}`,
			test.source, test.key, test.value), &stored))
		if got := describe(stored, nodes); fmt.Sprint(got.Nodes, " ", got.Path) != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestWhichDataARemovalWouldLose(t *testing.T) {
	on := func(nodes ...string) []string { return nodes }
	volumes := []Volume{
		{Name: "bound", Claim: "x/1", Bound: true, Nodes: on("a")},
		{Name: "retained", Claim: "x/2", Retain: true, Nodes: on("a")},
		{Name: "released", Claim: "x/3", Nodes: on("a")},
		{Name: "unclaimed", Retain: true, Nodes: on("a")},
		{Path: "/folder", Nodes: on("a")},
		{Name: "host path", Claim: "x/7", Path: "/idle", Bound: true, anywhere: true},
		{Name: "host path in use", Claim: "x/8", Path: "/used", Bound: true, anywhere: true, Nodes: on("a", "c")},
		{Name: "elsewhere", Claim: "x/4", Bound: true, Nodes: on("c")},
		{Name: "on both", Claim: "x/5", Bound: true, Nodes: on("a", "b")},
		{Name: "also elsewhere", Claim: "x/6", Bound: true, Nodes: on("a", "c")},
	}
	got := ""
	for _, volume := range LostWith(volumes, on("a", "b")) {
		got += fmt.Sprintf("%s:%t ", cmp.Or(volume.Name, volume.Path), volume.Wanted())
	}
	if want := "bound:true retained:true released:false /folder:true /used:true on both:true "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADiskIsComparedWithTheVolumes(t *testing.T) {
	const dir = "/var/lib/slipway/volumes/"
	here := []string{"a"}
	found := compare("a", []Volume{
		{Name: "there", Nodes: here, Path: dir + "there", Bound: true},
		{Name: "below", Nodes: here, Path: dir + "parent/below", Bound: true},
		{Name: "missing", Nodes: here, Path: "/mnt/missing", Bound: true},
		{Name: "released", Nodes: here, Path: dir + "released"},
		{Name: "yet to be made", Nodes: here, Path: "/mnt/later", Bound: true, made: true},
		{Name: "used here", Claim: "x/1", Path: "/mnt/used", Bound: true, anywhere: true},
		{Name: "empty here", Claim: "x/2", Path: "/mnt/empty", Bound: true, anywhere: true},
		{Name: "not here", Claim: "x/3", Path: "/mnt/other", Bound: true, anywhere: true},
	}, []string{dir + "there", dir + "there/", dir + "there-too", dir + "parent", dir + "parent/below", "/mnt/used", "/mnt/used/", "/mnt/empty"})
	if len(found.Missing) != 1 || found.Missing[0].Name != "missing" || len(found.Unnamed) != 2 || found.Unnamed[0].Claim != "x/1" || found.Unnamed[1].Path != dir+"there-too" {
		t.Errorf("got %+v", found)
	}
}
