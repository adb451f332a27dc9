package phases

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/run"
)

func TestAMasterIsTaintedOnlyIfAWorkerTakesEverything(t *testing.T) {
	const usual = controlPlaneRole + ":NoSchedule"
	tainted := func(role, taint string) string {
		return `{roles: [` + role + `], container: {}, taints: ["` + taint + `"]}`
	}
	w := newWorkshop(t)
	for name, test := range map[string]struct {
		groups          []string
		documents, want string
	}{
		"with a worker":       {[]string{masterGroup, workerGroup}, "", usual},
		"alone":               {[]string{masterGroup}, "", ""},
		"also a worker":       {[]string{"{roles: [master, node], container: {}}", workerGroup}, "", ""},
		"a tainted worker":    {[]string{masterGroup, tainted("node", "a=b:NoExecute")}, "", ""},
		"a reluctant worker":  {[]string{masterGroup, tainted("node", "a=b:PreferNoSchedule")}, "", usual},
		"a taint of its own":  {[]string{tainted("master", "a=b:NoSchedule"), workerGroup}, "", usual + " a=b:NoSchedule"},
		"the usual, by hand":  {[]string{tainted("master", usual), workerGroup}, "", usual},
		"emptied for kubeadm": {[]string{masterGroup, workerGroup}, kubeadmDocument("InitConfiguration", "nodeRegistration: {taints: []}"), ""},
		"workers tainted for kubeadm": {
			[]string{masterGroup, workerGroup}, kubeadmDocument("JoinConfiguration", "nodeRegistration: {taints: [{key: a, effect: NoSchedule}]}"), "",
		},
	} {
		state := w.cluster("hosts: ["+strings.Join(test.groups, ", ")+"]", test.documents)
		var got []string
		for _, taint := range taintsOf(state, state.Leader.Host) {
			got = append(got, taint.ToString())
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestNodesGetTheirLabelsAndPodRanges(t *testing.T) {
	w := newWorkshop(t)
	state := w.cluster("hosts: ["+masterGroup+", {roles: [node], container: {}, labels: {tier: web}}]",
		kubeadmDocument("JoinConfiguration", `nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: "tier=db,zone=a"}]}`))
	var err error
	state.Record, err = nextRecord(state, nil, w.base)
	must(t, err)
	for i, want := range []struct {
		pods   string
		labels map[string]string
	}{
		{"100.64.0.0/24", map[string]string{controlPlaneRole: "", corev1.LabelNodeExcludeBalancers: ""}},
		{"100.64.1.0/24", map[string]string{"tier": "web", "zone": "a"}},
	} {
		spec := nodeSpec(run.NewTask(state, state.Members[i], silent{}, false))
		if diff := cmp.Diff(want.labels, spec.Labels); diff != "" || spec.PodCIDRs[0].String() != want.pods {
			t.Errorf("%s has pods %v and labels:\n%s", spec.Name, spec.PodCIDRs, diff)
		}
	}
}
