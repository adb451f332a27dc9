package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

const leafKeyUsage = x509.KeyUsageKeyEncipherment | x509.KeyUsageDigitalSignature

// leaf says what a certificate must hold and which CA signs it.
type leaf struct {
	ca         string
	commonName string
	groups     []string
	usages     []x509.ExtKeyUsage
	names      []string // DNS names and addresses
}

func clientLeaf(ca, commonName string, groups ...string) leaf {
	return leaf{ca: ca, commonName: commonName, groups: groups, usages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
}

// Client issues a client certificate that the API server accepts as the given user and groups.
func (a *Authority) Client(commonName string, groups []string, validity time.Duration) (certPEM, keyPEM []byte, err error) {
	if commonName == "" {
		return nil, nil, errors.New("a client certificate needs a user name")
	}
	return a.issue(clientLeaf(clusterCA, commonName, groups...), ECDSAP256, validity)
}

func (a *Authority) issue(l leaf, algorithm Algorithm, validity time.Duration) (certPEM, keyPEM []byte, err error) {
	ca, now := a.cas[l.ca], a.now()
	switch {
	case ca.cert == nil:
		return nil, nil, fmt.Errorf("the cluster has no %s: it was made for an external etcd", l.ca+certSuffix)
	case validity <= 0:
		return nil, nil, fmt.Errorf("a certificate's validity must be positive, not %s", validity)
	case !now.Before(ca.cert.NotAfter):
		return nil, nil, fmt.Errorf("%s expired on %s: check this machine's clock, or replace the CA",
			l.ca+certSuffix, ca.cert.NotAfter.Format(time.RFC3339))
	case now.Before(ca.cert.NotBefore):
		return nil, nil, fmt.Errorf("%s is not valid before %s: check this machine's clock",
			l.ca+certSuffix, ca.cert.NotBefore.Format(time.RFC3339))
	}

	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: l.commonName, Organization: l.groups},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(validity),
		KeyUsage:              leafKeyUsage,
		ExtKeyUsage:           l.usages,
		BasicConstraintsValid: true,
	}
	if template.NotAfter.After(ca.cert.NotAfter) {
		template.NotAfter = ca.cert.NotAfter
	}
	for _, name := range canonicalNames(l.names) {
		if addr, err := netip.ParseAddr(name); err == nil {
			template.IPAddresses = append(template.IPAddresses, addr.AsSlice())
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}

	key, keyPEM, err := newKey(algorithm)
	if err != nil {
		return nil, nil, err
	}
	if certPEM, err = ca.sign(template, key.Public()); err != nil {
		return nil, nil, err
	}
	return certPEM, keyPEM, nil
}

// satisfies reports whether an existing certificate and key can go on serving as l.
func (a *Authority) satisfies(l leaf, certPEM, keyPEM []byte) bool {
	certs, err := certutil.ParseCertsPEM(certPEM)
	if err != nil || a.cas[l.ca].cert == nil {
		return false
	}
	key, err := parseKey(keyPEM)
	if err != nil {
		return false
	}
	cert := certs[0]
	return belongsTo(key, cert.PublicKey) &&
		cert.CheckSignatureFrom(a.cas[l.ca].cert) == nil &&
		a.now().Before(cert.NotAfter) &&
		cert.Subject.CommonName == l.commonName &&
		slices.Equal(set(cert.Subject.Organization), set(l.groups)) &&
		slices.Equal(set(cert.ExtKeyUsage), set(l.usages)) &&
		slices.Equal(canonicalNames(Names(cert)), canonicalNames(l.names))
}

// canonicalNames gives every name one spelling, so that only a real change causes a reissue.
func canonicalNames(names []string) []string {
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = strings.ToLower(name)
		if addr, err := netip.ParseAddr(name); err == nil {
			out[i] = addr.Unmap().WithZone("").String()
		}
	}
	return set(out)
}

func set[T string | x509.ExtKeyUsage](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
