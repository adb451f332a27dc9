package pki

import (
	"bytes"
	"crypto/x509"
	"errors"
	"strings"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// Notice is how long before its end a certificate is worth a warning.
const Notice = 90 * 24 * time.Hour

// Found is a certificate in a file of its own, or in a kubeconfig.
type Found struct {
	Path string
	// Cert is nil if the file is damaged.
	Cert *x509.Certificate
}

// Expired reports whether the certificate is whole and has ended.
func (f Found) Expired(now time.Time) bool { return f.Cert != nil && !now.Before(f.Cert.NotAfter) }

// List returns the certificates among a master's files, CAs first. It leaves out kubeconfigs that
// only point at their credential.
func List(files Files) []Found {
	var list []Found
	for _, path := range append(AuthorityPaths(), MasterPaths()...) {
		data, present := files[path]
		switch {
		case !present:
		case strings.HasSuffix(path, certSuffix):
			list = append(list, InPEM(path, data))
		case strings.HasSuffix(path, kubeconfigSuffix):
			if found, embedded := InKubeconfig(path, data); embedded {
				list = append(list, found)
			}
		}
	}
	return list
}

// InPEM reads the first certificate of a file.
func InPEM(path string, data []byte) Found {
	cert, _ := firstCert(data) // nil stands for damage
	return Found{Path: path, Cert: cert}
}

// InKubeconfig reads the client certificate of a kubeconfig. It returns false for a sound one that
// signs in by other means.
func InKubeconfig(path string, data []byte) (Found, bool) {
	_, _, user, ok := currentContext(data)
	if !ok {
		return Found{Path: path}, true
	}
	return InPEM(path, user.ClientCertificateData), len(user.ClientCertificateData) > 0
}

// CredentialPath returns the file in which a kubeconfig's client certificate is, if it names one.
func CredentialPath(kubeconfig []byte) string {
	if _, _, user, ok := currentContext(kubeconfig); ok {
		return user.ClientCertificate
	}
	return ""
}

// Names returns the DNS names and addresses that a certificate is for.
func Names(cert *x509.Certificate) []string {
	names := append([]string{}, cert.DNSNames...)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}

var errDamaged = errors.New("it is damaged")

func firstCert(data []byte) (*x509.Certificate, error) {
	certs, err := certutil.ParseCertsPEM(data)
	if err != nil {
		return nil, errDamaged
	}
	return certs[0], nil
}

// SameCA reports whether two files begin with certificates for one key.
func SameCA(a, b []byte) bool {
	first, err := firstCert(a)
	second, secondErr := firstCert(b)
	return err == nil && secondErr == nil && bytes.Equal(first.RawSubjectPublicKeyInfo, second.RawSubjectPublicKeyInfo)
}
