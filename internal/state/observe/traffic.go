package observe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/podprobe"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
)

const (
	dnsPort = 53
	// A lost packet costs tryTimeout. hostTimeout is shorter, since in a closed network every run waits it out.
	tryTimeout  = time.Second
	hostTimeout = 400 * time.Millisecond
	// quickTimeout is for asking again and again, while a new node's pods start.
	quickTimeout = 150 * time.Millisecond
	retryPause   = 100 * time.Millisecond
)

// TrafficTest sends traffic from a pod's network, node by node. Its calls may run side by side.
type TrafficTest struct {
	API    *kube.API
	Record *records.Record
	// Hub is the node whose pods all others must reach, so that the work grows with the nodes and not with their pairs.
	Hub    *Machine
	Server *HubServer
}

// trial is a path, and the try that tests it.
type trial struct {
	path    snapshot.TrafficPath
	subject string
	podprobe.Try
}

func ask(path snapshot.TrafficPath, subject string, server netip.Addr, name string) trial {
	return trial{path, subject, podprobe.Try{Kind: podprobe.Ask, To: netip.AddrPortFrom(server, dnsPort), Name: name, Timeout: tryTimeout}}
}

// failure says what is wrong with an outcome, if anything.
func (c trial) failure(outcome podprobe.Outcome) string {
	switch {
	case outcome.Failure != "":
		return outcome.Failure
	case c.path == snapshot.ToResolver, outcome.Code == dnsmessage.RCodeSuccess:
	// Any other answer comes from the outside server, and the user may have chosen another than the host's.
	case c.path != snapshot.ToOutsideName || outcome.Code == dnsmessage.RCodeServerFailure:
		return "the answer is " + strings.TrimPrefix(outcome.Code.String(), "RCode")
	}
	return ""
}

// sending is the test of one node.
type sending struct {
	snapshot.Traffic
	probe *podprobe.Probe
	// Until halfway, what has failed is tried quickly.
	halfway, deadline time.Time
	// tests counts those under way, on all nodes.
	tests *atomic.Int32
	// retried says that the cluster may have changed since the first try.
	retried bool
}

// From tests one node. It repeats what fails for as long as patience lasts.
func (t TrafficTest) From(ctx context.Context, report Reporter, machine *Machine, patience time.Duration) *snapshot.Traffic {
	s := &sending{halfway: time.Now().Add(patience / 2), deadline: time.Now().Add(patience), tests: &t.Server.tests}
	s.tests.Add(1)
	defer s.tests.Add(-1)
	s.Err = t.send(ctx, report, machine, s)
	s.Unable = errors.Is(s.Err, podprobe.ErrUnable)
	return &s.Traffic
}

func (t TrafficTest) send(ctx context.Context, report Reporter, machine *Machine, s *sending) error {
	network, err := t.API.PodNetwork(ctx)
	if err != nil {
		return err
	}
	site, trials := podprobe.Host(), clusterTrials(network)
	self, _ := t.Record.Node(machine.Name)
	builtin := t.Record.CNI == clusterfile.CNIBuiltin
	if own, found := dnsPodOn(network, machine.Name); builtin {
		hub, _ := t.Record.Node(t.Hub.Name)
		addresses, release, err := t.Server.use(ctx, t.Hub.Logged(report), hub.PodCIDRs)
		if err != nil {
			return fmt.Errorf("on %s: %w", hub.Name, err)
		}
		defer release()
		for _, address := range addresses {
			try := podprobe.Try{Kind: podprobe.Fetch, To: netip.AddrPortFrom(address, podprobe.ServerPort), Timeout: 2 * tryTimeout}
			trials = append(trials, trial{snapshot.ToPod, hub.Name, try})
		}
		site = podprobe.NewPod(self.PodCIDRs)
	} else if found && network.DNS != nil {
		// Only the pod network's own plugin could make a new pod's network.
		site, s.FromDNSPod = podprobe.DNSPod(own.Address), true
		if i := slices.IndexFunc(network.DNSPods, func(pod kube.DNSPod) bool { return pod.Node != machine.Name }); i >= 0 {
			trials = append(trials, ask(snapshot.ToPod, network.DNSPods[i].Node, network.DNSPods[i].Address, apiName(network)))
		}
	}
	if s.probe, err = podprobe.Open(ctx, machine.Logged(report), site); err != nil {
		return err
	}
	defer s.probe.Close()

	var byHost []podprobe.Try
	// A host may ask a server of a family that pods lack, whose CoreDNS then asks the next.
	reachable := slices.ContainsFunc(self.PodCIDRs, func(pods netip.Prefix) bool { return pods.Addr().Is4() == s.probe.Resolver.Is4() })
	if s.probe.Resolver.IsValid() && reachable && (builtin || s.FromDNSPod) {
		byHost = hostTries(s.probe.Resolver, machine.Facts)
	}
	known, err := s.repeat(ctx, trials, byHost[:min(1, len(byHost))])
	// The next name is of use only with a resolver that answers, and lacks the first.
	if err == nil && len(byHost) > 1 && known[0].Failure == "" && known[0].Code != dnsmessage.RCodeSuccess {
		var more []podprobe.Outcome
		more, err = s.probe.Send(byHost[1:])
		known = append(known, more...)
	}
	if err == nil && s.retried {
		network, err = t.API.PodNetwork(ctx)
	}
	if err != nil {
		return err
	}
	if s.DNSPods, s.DNSPolicy = len(network.DNSPods), network.DNSPolicy; len(s.Failures) > 0 {
		return nil
	}
	_, err = s.repeat(ctx, outsideTrials(network, machine.Name, byHost, known), nil)
	return err
}

// repeat leaves in Failures the trials that never pass. The first round also makes the extra tries, and returns their outcomes.
func (s *sending) repeat(ctx context.Context, trials []trial, extra []podprobe.Try) (ofExtra []podprobe.Outcome, _ error) {
	for len(trials)+len(extra) > 0 {
		// A Service picks one of its pods for each try, and one that is out of reach is its own node's problem.
		copies := 1
		if s.retried && slices.ContainsFunc(s.Failures, func(f snapshot.TrafficFailure) bool { return f.Why == podprobe.NoAnswer }) {
			copies = 4
		}
		tries := slices.Clone(extra)
		for _, each := range trials {
			tries = append(tries, slices.Repeat([]podprobe.Try{each.Try}, copies)...)
		}
		outcomes, err := s.probe.Send(tries)
		if err != nil {
			return nil, err
		}
		ofExtra, outcomes, extra = append(ofExtra, outcomes[:len(extra)]...), outcomes[len(extra):], nil
		var failed []trial
		s.Failures = nil
		for i, each := range trials {
			own := outcomes[i*copies:][:copies]
			if !slices.ContainsFunc(own, func(o podprobe.Outcome) bool { return each.failure(o) == "" }) {
				failed = append(failed, each)
				s.Failures = append(s.Failures, snapshot.TrafficFailure{Path: each.path, To: each.To.Addr(), Subject: each.subject, Why: each.failure(own[0])})
			}
		}
		if trials = failed; len(failed) == 0 || time.Now().After(s.deadline) {
			break
		}
		if err := s.await(ctx, failed[0]); err != nil {
			return nil, err
		}
		s.retried = true
	}
	return ofExtra, nil
}

// await pauses until a trial may pass. It decides nothing, since a slow link fails every quick try.
func (s *sending) await(ctx context.Context, failed trial) error {
	failed.Timeout = quickTimeout
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pauseAmong(s.tests.Load())):
		}
		if time.Now().After(s.halfway) {
			return nil
		}
		if outcomes, err := s.probe.Send([]podprobe.Try{failed.Try}); err != nil || failed.failure(outcomes[0]) == "" {
			return err
		}
	}
}

// pauseAmong grows with the tests under way. Twenty nodes on one machine would otherwise take the processors
// from the very control plane that they are waiting for.
func pauseAmong(tests int32) time.Duration {
	const brisk, longest = 3, 2 * time.Second
	return min(longest, retryPause*time.Duration(max(1, tests-brisk+1)))
}

func apiName(network *kube.PodNetwork) string {
	return "kubernetes.default.svc." + network.DNS.Domain + "."
}

func dnsPodOn(network *kube.PodNetwork, node string) (kube.DNSPod, bool) {
	if i := slices.IndexFunc(network.DNSPods, func(pod kube.DNSPod) bool { return pod.Node == node }); i >= 0 {
		return network.DNSPods[i], true
	}
	return kube.DNSPod{}, false
}

func clusterTrials(network *kube.PodNetwork) []trial {
	if network.DNS == nil {
		return nil
	}
	// A Service without an address fails as any other wrong one does.
	server, _ := netip.ParseAddr(network.DNS.Server)
	return []trial{
		{snapshot.ToService, "kubernetes", podprobe.Try{Kind: podprobe.Connect, To: network.APIService, Timeout: tryTimeout}},
		ask(snapshot.ToClusterDNS, apiName(network), server, apiName(network)),
	}
}

// hostTries ask the node's resolver for names that tell nobody anything: the host's own, and the root.
func hostTries(resolver netip.Addr, known *facts.Facts) (tries []podprobe.Try) {
	names := []string{"."}
	if known != nil && len(validation.IsDNS1123Subdomain(known.Hostname)) == 0 {
		names = []string{known.Hostname + ".", "."}
	}
	for _, name := range names {
		tries = append(tries, podprobe.Try{Kind: podprobe.Ask, To: netip.AddrPortFrom(resolver, dnsPort), Name: name, FromHost: true, Timeout: hostTimeout})
	}
	return tries
}

// outsideTrials expect of pods what has worked for the host.
func outsideTrials(network *kube.PodNetwork, node string, byHost []podprobe.Try, outcomes []podprobe.Outcome) (trials []trial) {
	if i := slices.IndexFunc(outcomes, func(o podprobe.Outcome) bool { return o.Failure == "" }); i >= 0 {
		trials = append(trials, ask(snapshot.ToResolver, byHost[i].Name, byHost[i].To.Addr(), byHost[i].Name))
	}
	// CoreDNS asks the resolver of its own node, which may know other names than the rest.
	if own, found := dnsPodOn(network, node); found && network.DNS != nil && network.ForwardsDNS {
		if i := slices.Index(outcomes, podprobe.Outcome{Code: dnsmessage.RCodeSuccess}); i >= 0 {
			trials = append(trials, ask(snapshot.ToOutsideName, byHost[i].Name, own.Address, byHost[i].Name))
		}
	}
	return trials
}

// testTraffic leaves out the nodes that can run no pod, which is a problem of its own.
func (o *Observer) testTraffic(ctx context.Context, report Reporter) {
	const patience = 4 * time.Second
	able := o.those(func(m *Machine) bool {
		recorded, found := o.whole.Record.Node(m.Name)
		return found && !recorded.Leaving && m.Connected && m.Holds() && m.Started() && kube.Ready(m.Object)
	})
	if !o.whole.API.Answers || len(able) == 0 {
		return
	}
	test := TrafficTest{API: o.leader.Client, Record: o.whole.Record, Hub: able[0], Server: &HubServer{}}
	if slices.Contains(able, o.leader) {
		test.Hub = o.leader
	}
	each(able, func(_ int, machine *Machine) { machine.Traffic = test.From(ctx, report, machine, patience) })
}
