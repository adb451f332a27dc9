package health

import (
	"fmt"

	"github.com/slipway/slipway/internal/state/snapshot"
)

func (r *Report) checkTraffic(snap *snapshot.Snapshot) {
	for _, node := range snap.Nodes {
		if node.Traffic == nil {
			continue
		}
		problems, warnings := CheckTraffic(node.Traffic)
		for _, message := range problems {
			r.addf(Network, node.NameOrLabel(), "%s", message)
		}
		for _, message := range warnings {
			r.Warnings = append(r.Warnings, node.NameOrLabel()+": "+message)
		}
	}
}

// CheckTraffic says what is wrong with the pod network at one node. What the user may have forbidden is only a warning.
func CheckTraffic(traffic *snapshot.Traffic) (problems, warnings []string) {
	if traffic.Unable {
		return nil, []string{"traffic between pods was not tested: " + brief(traffic.Err)}
	} else if traffic.Err != nil {
		return []string{"traffic between pods cannot be tested: " + brief(traffic.Err)}, nil
	}
	for _, failure := range traffic.Failures {
		what, cure := describeFailure(failure, traffic.DNSPods)
		// The probe is no pod to a policy, so only those of CoreDNS can be in its way.
		throughDNSPod := traffic.FromDNSPod || failure.Path == snapshot.ToClusterDNS || failure.Path == snapshot.ToOutsideName
		if traffic.DNSPolicy != "" && throughDNSPod {
			warnings = append(warnings, fmt.Sprintf("the test pod %s (%s), which the NetworkPolicy %s may forbid", what, failure.Why, traffic.DNSPolicy))
		} else {
			problems = append(problems, fmt.Sprintf("a pod %s (%s): %s", what, failure.Why, cure))
		}
	}
	return problems, warnings
}

func describeFailure(failure snapshot.TrafficFailure, dnsPods int) (what, cure string) {
	switch failure.Path {
	case snapshot.ToPod:
		return "cannot reach a pod on " + failure.Subject,
			"let the hosts forward the pod subnet and accept 8472/udp; in a cloud, set `network.encapsulation: vxlan`"
	case snapshot.ToService:
		return fmt.Sprintf("cannot reach the Service %s at %s", failure.Subject, failure.To),
			"see kube-proxy's log, and let the masters accept pods at port 6443"
	case snapshot.ToClusterDNS:
		if cure = "see the logs of kube-proxy and CoreDNS"; dnsPods == 0 {
			cure = "no pod of CoreDNS is ready"
		}
		return fmt.Sprintf("cannot resolve names through cluster DNS at %s", failure.To), cure
	case snapshot.ToResolver:
		return fmt.Sprintf("cannot reach the host's DNS server %s, though the host can", failure.To),
			"let pods reach it, or give the host one outside the cluster's subnets"
	default:
		return fmt.Sprintf("cannot resolve the outside name %q through CoreDNS, though the host can", failure.Subject),
			"correct `forward` in the ConfigMap coredns, or restart CoreDNS if the host's DNS server has changed"
	}
}
