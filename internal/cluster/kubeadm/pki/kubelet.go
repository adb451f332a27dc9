package pki

import (
	"cmp"
	"crypto/x509"
	"net/netip"
	"time"
)

// Where kubelet looks for its serving certificate. It signs one itself if there is none.
const (
	KubeletCertPath = "/var/lib/kubelet/pki/kubelet.crt"
	KubeletKeyPath  = "/var/lib/kubelet/pki/kubelet.key"
)

// Kubelet is a node's kubelet, as the API server reaches it for logs and commands.
type Kubelet struct {
	Node      string
	Addresses []netip.Addr
}

// leaf is what Kubernetes' own signer would give, which is of no use as a client.
func (k Kubelet) leaf() leaf {
	names := []string{k.Node}
	for _, address := range k.Addresses {
		names = append(names, address.String())
	}
	return leaf{
		ca: clusterCA, commonName: "system:node:" + k.Node, groups: []string{"system:nodes"},
		usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, names: names,
	}
}

// IssueKubelet returns a serving certificate. Zero means DefaultValidity.
func (a *Authority) IssueKubelet(k Kubelet, validity time.Duration) (certPEM, keyPEM []byte, err error) {
	return a.issue(k.leaf(), ECDSAP256, cmp.Or(validity, DefaultValidity))
}

// ServesKubelet reports whether an existing certificate and key are still good.
func (a *Authority) ServesKubelet(k Kubelet, certPEM, keyPEM []byte) bool {
	return a.satisfies(k.leaf(), certPEM, keyPEM)
}

// SignedBy reports whether the certificate is whole, and from the CA that begins a file.
func (f Found) SignedBy(caPEM []byte) bool {
	ca, err := firstCert(caPEM)
	return err == nil && f.Cert != nil && f.Cert.CheckSignatureFrom(ca) == nil
}
