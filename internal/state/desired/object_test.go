package desired_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestAMasterIsTaintedOnlyIfAWorkerTakesEverything(t *testing.T) {
	const usual = desired.ControlPlaneRole + ":NoSchedule"
	tainted := func(role, taint string) string {
		return `{roles: [` + role + `], container: {}, taints: ["` + taint + `"]}`
	}
	w := fake.New(t)
	for name, test := range map[string]struct {
		groups          []string
		documents, want string
	}{
		"with a worker":       {[]string{fake.Master, fake.Worker}, "", usual},
		"alone":               {[]string{fake.Master}, "", ""},
		"also a worker":       {[]string{"{roles: [master, node], container: {}}", fake.Worker}, "", ""},
		"a tainted worker":    {[]string{fake.Master, tainted("node", "a=b:NoExecute")}, "", ""},
		"a reluctant worker":  {[]string{fake.Master, tainted("node", "a=b:PreferNoSchedule")}, "", usual},
		"a taint of its own":  {[]string{tainted("master", "a=b:NoSchedule"), fake.Worker}, "", usual + " a=b:NoSchedule"},
		"the usual, by hand":  {[]string{tainted("master", usual), fake.Worker}, "", usual},
		"emptied for kubeadm": {[]string{fake.Master, fake.Worker}, fake.Kubeadm("InitConfiguration", "nodeRegistration: {taints: []}"), ""},
		"workers tainted for kubeadm": {
			[]string{fake.Master, fake.Worker}, fake.Kubeadm("JoinConfiguration", "nodeRegistration: {taints: [{key: a, effect: NoSchedule}]}"), "",
		},
	} {
		state := w.Bare("hosts: ["+strings.Join(test.groups, ", ")+"]", test.documents)
		var got []string
		for _, taint := range state.Wanted.Taints(state.Leader.Host) {
			got = append(got, taint.ToString())
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestNodesGetTheirLabelsAndPodRanges(t *testing.T) {
	w := fake.New(t)
	state := w.Bare("hosts: ["+fake.Master+", {roles: [node], container: {}, labels: {tier: web}}]",
		fake.Kubeadm("JoinConfiguration", `nodeRegistration: {kubeletExtraArgs: [{name: node-labels, value: "tier=db,zone=a"}]}`))
	record := state.MustPlan().Record
	for i, want := range []struct {
		pods   string
		labels map[string]string
	}{
		{"100.64.0.0/24", map[string]string{desired.ControlPlaneRole: "", corev1.LabelNodeExcludeBalancers: ""}},
		{"100.64.1.0/24", map[string]string{"tier": "web", "zone": "a"}},
	} {
		spec := state.Wanted.Object(state.Nodes[i], record)
		if diff := cmp.Diff(want.labels, spec.Labels); diff != "" || spec.PodCIDRs[0].String() != want.pods {
			t.Errorf("%s has pods %v and labels:\n%s", spec.Name, spec.PodCIDRs, diff)
		}
	}
}
