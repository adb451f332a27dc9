package health_test

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/internal/state/testdata/fake"
)

func TestTrafficIsAProblemUnlessAPolicyMayForbidIt(t *testing.T) {
	failed := func(path snapshot.TrafficPath) []snapshot.TrafficFailure {
		return []snapshot.TrafficFailure{{Path: path, To: netip.MustParseAddr("10.96.0.10"), Subject: "it", Why: "no answer"}}
	}
	const policy = "kube-system/strict"
	w := fake.New(t)
	for name, test := range map[string]struct {
		traffic          snapshot.Traffic
		problem, warning string
	}{
		"all passes":           {snapshot.Traffic{DNSPods: 2, DNSPolicy: policy}, "", ""},
		"another pod":          {snapshot.Traffic{Failures: failed(snapshot.ToPod)}, "cannot reach a pod on it (no answer)", ""},
		"a Service":            {snapshot.Traffic{Failures: failed(snapshot.ToService)}, "cannot reach the Service it at 10.96.0.10", ""},
		"DNS":                  {snapshot.Traffic{Failures: failed(snapshot.ToClusterDNS), DNSPods: 2}, "see the logs", ""},
		"DNS without pods":     {snapshot.Traffic{Failures: failed(snapshot.ToClusterDNS)}, "no pod of CoreDNS is ready", ""},
		"the host's resolver":  {snapshot.Traffic{Failures: failed(snapshot.ToResolver)}, "the host's DNS server 10.96.0.10", ""},
		"an outside name":      {snapshot.Traffic{Failures: failed(snapshot.ToOutsideName)}, `outside name "it"`, ""},
		"DNS under a policy":   {snapshot.Traffic{Failures: failed(snapshot.ToClusterDNS), DNSPolicy: policy}, "", policy},
		"beyond that policy":   {snapshot.Traffic{Failures: failed(snapshot.ToPod), DNSPolicy: policy}, "cannot reach a pod", ""},
		"from under it":        {snapshot.Traffic{Failures: failed(snapshot.ToPod), DNSPolicy: policy, FromDNSPod: true}, "", policy},
		"a probe that fails":   {snapshot.Traffic{Err: errors.New("no")}, "cannot be tested: no", ""},
		"a host without tools": {snapshot.Traffic{Err: errors.New("no"), Unable: true}, "", "was not tested: no"},
	} {
		c := w.Running(fake.TwoHosts, "")
		c.Nodes[1].Traffic = &test.traffic
		report := health.Check(c.Snapshot, time.Now())
		var problems []string
		for _, problem := range report.Problems {
			if problem.Kind == health.Network && problem.Node == "host1" {
				problems = append(problems, problem.Message)
			}
		}
		if got := strings.Join(problems, "\n"); (got == "") != (test.problem == "") || !strings.Contains(got, test.problem) {
			t.Errorf("%s: got the problems %q, want %q", name, got, test.problem)
		}
		if got := strings.Join(report.Warnings, "\n"); strings.Contains(got, "host1: ") != (test.warning != "") || !strings.Contains(got, test.warning) {
			t.Errorf("%s: got the warnings %q, want %q", name, got, test.warning)
		}
	}
}
