package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
)

const apiServerName = "pki/apiserver"

var errForeign = errors.New("the cluster's CA did not sign it")

// IsName reports whether a certificate can be for name: an address, or a DNS name in lower case.
func IsName(name string) bool {
	if addr, err := netip.ParseAddr(name); err == nil {
		return addr.Zone() == ""
	}
	return len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) == 0
}

// CheckNames returns names as a certificate spells them, sorted and each once.
func CheckNames(names []string) ([]string, error) {
	for _, name := range names {
		if !IsName(strings.ToLower(name)) {
			return nil, fmt.Errorf("%q is neither an IP address nor a DNS name: give one name, with no scheme or port", name)
		}
	}
	return canonicalNames(names), nil
}

// RenewMaster makes a master's leaves again, each with a new key and with the subject, names and
// lifetime that it had. The API server's also gets apiNames. What is absent stays so, and so does
// all of an external etcd; passed names the files that cannot be renewed, each with the reason.
func (a *Authority) RenewMaster(existing Files, apiNames []string) (renewed Files, passed []string, err error) {
	renewed = Files{}
	for _, c := range (Master{ExternalEtcd: a.cas[etcdCA].cert == nil}).credentials() {
		path := c.paths()[0]
		data, present := existing[path]
		if !present || CredentialPath(data) != "" {
			continue
		}
		var names []string
		if c.name == apiServerName {
			names = apiNames
		}
		var content, key []byte
		if c.server != "" {
			content, err = a.renewKubeconfig(data)
		} else {
			content, key, err = a.renew(c.leaf.ca, data, names)
		}
		switch {
		case errors.Is(err, errDamaged) || errors.Is(err, errForeign):
			passed = append(passed, fmt.Sprintf("%s is not renewed, since %v", path, err))
		case err != nil:
			return nil, nil, fmt.Errorf("renew %s: %w", path, err)
		default:
			if renewed[path] = content; key != nil {
				renewed[c.name+keySuffix] = key
			}
		}
	}
	return renewed, passed, nil
}

// RenewServer makes again a certificate from IssueServer.
func (a *Authority) RenewServer(old []byte) (certPEM, keyPEM []byte, err error) {
	return a.renew(clusterCA, old, nil)
}

// RenewKubelet returns a kubelet's certificate and key in one file. Of old, which may be nil, it
// takes no subject: a worker must not be able to choose who it is.
func (a *Authority) RenewKubelet(nodeName string, old *x509.Certificate) ([]byte, error) {
	validity := year // as the controller manager signs them
	if old != nil && old.CheckSignatureFrom(a.cas[clusterCA].cert) == nil {
		validity = lifetime(old)
	}
	certPEM, keyPEM, err := a.Client("system:node:"+nodeName, []string{"system:nodes"}, validity)
	return slices.Concat(certPEM, keyPEM), err
}

// CopyOf reports whether a kubeconfig is original, as that is now or was before a renewal.
func CopyOf(original, kubeconfig []byte) bool {
	config, _, user, ok := currentContext(original)
	_, _, other, otherOK := currentContext(kubeconfig)
	if !ok || !otherOK {
		return false
	}
	cert, err := firstCert(user.ClientCertificateData)
	otherCert, otherErr := firstCert(other.ClientCertificateData)
	if err != nil || otherErr != nil || cert.Subject.CommonName != otherCert.Subject.CommonName {
		return false
	}
	user.ClientCertificateData, user.ClientKeyData = other.ClientCertificateData, other.ClientKeyData
	earlier, err := clientcmd.Write(*config)
	return bytes.Equal(original, kubeconfig) || (err == nil && bytes.Equal(earlier, kubeconfig))
}

func (a *Authority) renewKubeconfig(data []byte) ([]byte, error) {
	config, _, user, ok := currentContext(data)
	if !ok {
		return nil, errDamaged
	}
	var err error
	if user.ClientCertificateData, user.ClientKeyData, err = a.renew(clusterCA, user.ClientCertificateData, nil); err != nil {
		return nil, err
	}
	return clientcmd.Write(*config)
}

func (a *Authority) renew(ca string, oldPEM []byte, moreNames []string) (certPEM, keyPEM []byte, err error) {
	old, err := firstCert(oldPEM)
	if err != nil {
		return nil, nil, err
	}
	if old.CheckSignatureFrom(a.cas[ca].cert) != nil {
		return nil, nil, errForeign
	}
	same := leaf{ca: ca, commonName: old.Subject.CommonName, groups: old.Subject.Organization, usages: old.ExtKeyUsage, names: append(Names(old), moreNames...)}
	return a.issue(same, algorithmOf(old), lifetime(old))
}

// lifetime is the validity with which issue makes a certificate of the same length.
func lifetime(cert *x509.Certificate) time.Duration {
	if length := cert.NotAfter.Sub(cert.NotBefore); length > backdate {
		return length - backdate
	}
	return DefaultValidity
}

func algorithmOf(cert *x509.Certificate) Algorithm {
	switch key := cert.PublicKey.(type) {
	case *rsa.PublicKey:
		switch bits := key.N.BitLen(); {
		case bits > 3072:
			return RSA4096
		case bits > 2048:
			return RSA3072
		}
		return RSA2048
	case *ecdsa.PublicKey:
		if key.Curve == elliptic.P384() {
			return ECDSAP384
		}
	}
	return ECDSAP256
}
