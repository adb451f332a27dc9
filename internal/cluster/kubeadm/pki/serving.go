package pki

import (
	"cmp"
	"crypto/x509"
	"net/netip"
	"time"
)

// Server is a program on a node that other nodes reach by its address.
type Server struct {
	Name    string
	Address netip.Addr
}

// leaf is of no use as a client, so the program's key opens nothing in the cluster.
func (s Server) leaf() leaf {
	return leaf{ca: clusterCA, commonName: s.Name, usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, names: []string{s.Address.String()}}
}

// IssueServer returns a certificate that every joined node trusts. Zero means DefaultValidity.
func (a *Authority) IssueServer(server Server, validity time.Duration) (certPEM, keyPEM []byte, err error) {
	return a.issue(server.leaf(), ECDSAP256, cmp.Or(validity, DefaultValidity))
}

// Serves reports whether an existing certificate and key are still good for the server.
func (a *Authority) Serves(server Server, certPEM, keyPEM []byte) bool {
	return a.satisfies(server.leaf(), certPEM, keyPEM)
}
