package certificates

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/run"
)

// comesToPresent reports whether a master's API server takes up the certificate in files by itself.
func comesToPresent(ctx context.Context, member *run.Member, files pki.Files) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(files["pki/ca.crt"])
	wanted := pki.InPEM("", files["pki/apiserver.crt"]).Cert
	if wanted == nil {
		return true // a restart would only take the server down
	}
	err := run.Poll(ctx, run.Briskly, func(ctx context.Context) bool {
		connection, err := member.Opened().API.Dial(ctx)
		if err != nil {
			return false
		}
		secured := tls.Client(connection, &tls.Config{RootCAs: roots, ServerName: "kubernetes", MinVersion: tls.VersionTLS12})
		defer func() { _ = secured.Close() }()
		return secured.HandshakeContext(ctx) == nil && secured.ConnectionState().PeerCertificates[0].Equal(wanted)
	})
	return err == nil
}

// awaitPodsReady goes by what kubelet tells the API, and so shows that its credential works too.
func awaitPodsReady(ctx context.Context, task *run.Task, pods []staticpod.Pod) error {
	member := task.Member()
	for _, pod := range pods {
		err := task.Until(ctx, string(pod), []string{install.KubeletUnit, string(pod)}, time.Second, func(ctx context.Context) error {
			id, err := pod.Container(ctx, task.Node())
			if err == nil && (id == "" || !member.Client.ContainerReady(ctx, string(pod)+"-"+member.Name, id)) {
				return errors.New("it is not ready")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
