package verify

import (
	"context"
	_ "embed"
	"io"
	"strconv"

	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed dns-probe.sh
var dnsProbeScript string

func dnsLeft(ctx context.Context, task *run.Task) (bool, error) {
	addons := task.State().Kubeadm.Cluster
	if addons.DNS.Disabled || addons.Proxy.Disabled {
		return false, nil
	}
	if !task.Member().Started() {
		return true, nil
	}
	return probeDNS(ctx, task, 1) != nil, nil
}

func awaitDNS(ctx context.Context, task *run.Task) error {
	return task.Watch(ctx, "cluster DNS to answer", []string{"kube-proxy", "coredns", "kube-scheduler"}, func(ctx context.Context) error {
		// A bounded probe ends by itself if Slipway is killed.
		return run.Poll(ctx, run.Briskly, func(ctx context.Context) bool { return probeDNS(ctx, task, 100) == nil })
	})
}

// probeDNS goes through kube-proxy's rules and the pod network to CoreDNS, and so tests all three.
func probeDNS(ctx context.Context, task *run.Task, tries int) error {
	state := task.State()
	// kubeadm gives cluster DNS the tenth address of the first service subnet.
	server := state.File.Spec.Network.ServicePrefixes()[0].Addr()
	for range 10 {
		server = server.Next()
	}
	return task.Node().Run(ctx, dnsProbe(server.String(), state.Kubeadm.DNSDomain(), tries))
}

func dnsProbe(server, domain string, tries int) infradriver.Command {
	cmd := infradriver.Script("dns-probe", dnsProbeScript, server, "kubernetes.default.svc."+domain+".", strconv.Itoa(tries))
	cmd.Argv = append([]string{"unshare", "--mount", "--propagation", "private"}, cmd.Argv...)
	cmd.Stdout = io.Discard
	return cmd
}
