package nodecerts

import (
	"context"
	"path"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

// KubeletOverdue reports whether kubelet has lost its certificate or failed to rotate it, which it
// does before nine tenths of its life have passed.
func (h *Held) KubeletOverdue(now time.Time) bool {
	cert := h.Kubelet.Cert
	if cert == nil {
		return h.Kubelet.Path != ""
	}
	return !now.Before(cert.NotAfter.Add(-cert.NotAfter.Sub(cert.NotBefore) / 10))
}

// RenewKubelet gives kubelet a new certificate, and marks it for a restart.
func (h *Held) RenewKubelet(ctx context.Context, node infradriver.Node, authority *pki.Authority, nodeName string) error {
	pair, err := authority.RenewKubelet(nodeName, h.Kubelet.Cert)
	if err != nil {
		return err
	}
	// kubelet rotates only if the current file is a link, as it makes them itself.
	dated := path.Join(path.Dir(h.Kubelet.Path), time.Now().UTC().Format("kubelet-client-2006-01-02-15-04-05.pem"))
	if err := node.WriteFiles(ctx, install.RestartMark(install.KubeletUnit), infradriver.NewFile(dated, 0o600, pair)); err != nil {
		return err
	}
	h.Kubelet, h.KubeletPending = pki.InPEM(h.Kubelet.Path, pair), true
	return node.Run(ctx, infradriver.Command{Argv: []string{"ln", "-sfn", dated, h.Kubelet.Path}})
}

// RestartKubelet leaves the node's pods running.
func (h *Held) RestartKubelet(ctx context.Context, node infradriver.Node) error {
	if err := node.Run(ctx, infradriver.Command{Argv: []string{"systemctl", "restart", install.KubeletUnit}}); err != nil {
		return err
	}
	h.KubeletPending, h.KubeletStopped = false, false
	return node.Run(ctx, infradriver.Command{Argv: []string{"rm", "-f", install.RestartMark(install.KubeletUnit).Path}})
}

// ServingFiles are a new serving certificate and its key. kubelet reads them when it starts.
func ServingFiles(authority *pki.Authority, kubelet pki.Kubelet, validity time.Duration) ([]infradriver.File, error) {
	cert, key, err := authority.IssueKubelet(kubelet, validity)
	return []infradriver.File{infradriver.NewFile(pki.KubeletKeyPath, 0o600, key), infradriver.NewFile(pki.KubeletCertPath, 0o644, cert)}, err
}

// RenewServing gives kubelet a new serving certificate, and marks it for a restart.
func (h *Held) RenewServing(ctx context.Context, node infradriver.Node, authority *pki.Authority, kubelet pki.Kubelet, validity time.Duration) error {
	files, err := ServingFiles(authority, kubelet, validity)
	if err != nil {
		return err
	}
	h.KubeletPending = true
	return node.WriteFiles(ctx, append([]infradriver.File{install.RestartMark(install.KubeletUnit)}, files...)...)
}
