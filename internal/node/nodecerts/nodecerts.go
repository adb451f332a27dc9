// Package nodecerts reads the certificates that a node holds, and replaces its kubelet's.
package nodecerts

import (
	"context"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/node/staticpod"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/infradriver"
)

const (
	usualKubeletPath = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	etcdManifest     = pki.Dir + "/manifests/etcd.yaml"
)

// Held is what one node has.
type Held struct {
	// PKI is a master's, or a worker's copy of the CA's certificate.
	PKI pki.Files
	// RootKubeconfig is nil unless it is a copy of admin.conf, and Registry unless one is in use.
	RootKubeconfig, Registry []byte
	// Kubelet is the client certificate that kubelet rotates. Before it has one, Path is empty.
	Kubelet pki.Found
	// Serving is kubelet's other certificate. Path is empty if it has signed that itself.
	Serving pki.Found
	// RunsEtcd and KubeletStopped are known only of a master.
	RunsEtcd, KubeletStopped bool
	// KubeletPending and PodsPending are the restarts that an earlier run did not get to.
	KubeletPending bool
	PodsPending    []staticpod.Pod
}

// Pods are the static pods that a renewal may restart.
func Pods() []staticpod.Pod {
	return []staticpod.Pod{staticpod.APIServer, staticpod.ControllerManager, staticpod.Scheduler}
}

// Read asks a node for what its observation has left out.
func Read(ctx context.Context, conn infradriver.Node, node *snapshot.Node) (*Held, error) {
	kubeletMark := install.RestartMark(install.KubeletUnit).Path
	questions := facts.Questions{Contents: []string{snapshot.CACertPath, snapshot.KubeletConf, usualKubeletPath, pki.KubeletCertPath}, Files: []string{kubeletMark}}
	if node.Host.IsMaster() {
		questions.Contents = append(questions.Contents, install.RootKubeconfig, registry.CertPath)
		questions.Files, questions.Units = append(questions.Files, etcdManifest), []string{install.RegistryUnit, install.KubeletUnit}
		for _, pod := range Pods() {
			questions.Files = append(questions.Files, pod.Mark().Path)
		}
	}
	known, err := facts.Gather(ctx, conn, questions)
	if err != nil {
		return nil, err
	}
	held := &Held{
		PKI: node.PKI(), RunsEtcd: known.Has(etcdManifest), KubeletPending: known.Has(kubeletMark),
		KubeletStopped: node.Host.IsMaster() && !known.Units[install.KubeletUnit].Active,
		PodsPending:    slices.DeleteFunc(Pods(), func(pod staticpod.Pod) bool { return !known.Has(pod.Mark().Path) }),
	}
	if ca, found := known.Contents[snapshot.CACertPath]; found {
		held.PKI["pki/ca.crt"] = ca
	}
	if root := known.Contents[install.RootKubeconfig]; pki.CopyOf(held.PKI["admin.conf"], root) {
		held.RootKubeconfig = root
	}
	if known.Units[install.RegistryUnit].Enabled {
		held.Registry = known.Contents[registry.CertPath]
	}
	if content, found := known.Contents[pki.KubeletCertPath]; found {
		if serving := pki.InPEM(pki.KubeletCertPath, content); serving.Cert == nil || serving.SignedBy(held.PKI["pki/ca.crt"]) {
			held.Serving = serving
		}
	}
	held.Kubelet, err = readKubelet(ctx, conn, known)
	return held, err
}

func readKubelet(ctx context.Context, node infradriver.Node, known *facts.Facts) (found pki.Found, err error) {
	at := pki.CredentialPath(known.Contents[snapshot.KubeletConf])
	if !path.IsAbs(at) {
		return found, nil
	}
	if at != usualKubeletPath {
		if known, err = facts.Gather(ctx, node, facts.Questions{Contents: []string{at}}); err != nil {
			return found, err
		}
	}
	return pki.InPEM(at, known.Contents[at]), nil
}

// List returns every certificate, with its full path.
func (h *Held) List() []pki.Found {
	list := pki.List(h.PKI)
	for i := range list {
		list[i].Path = path.Join(pki.Dir, list[i].Path)
	}
	if h.RootKubeconfig != nil {
		root, _ := pki.InKubeconfig(install.RootKubeconfig, h.RootKubeconfig)
		list = append(list, root)
	}
	if h.Registry != nil {
		list = append(list, pki.InPEM(registry.CertPath, h.Registry))
	}
	for _, found := range []pki.Found{h.Serving, h.Kubelet} {
		if found.Path != "" {
			list = append(list, found)
		}
	}
	return list
}
