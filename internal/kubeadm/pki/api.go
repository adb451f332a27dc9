// Package pki makes a cluster's certificates and kubeconfigs in memory, laid out as kubeadm does.
package pki

import (
	"io/fs"
	"net/netip"
	"time"
)

// Dir is the folder on a node that the keys of Files are relative to.
const Dir = "/etc/kubernetes"

// Files holds file contents by path relative to Dir.
type Files map[string][]byte

// Algorithm is a value of kubeadm's encryptionAlgorithm. Empty means ECDSA-P256.
type Algorithm string

// Options shape a new Authority.
type Options struct {
	Algorithm    Algorithm
	LeafValidity time.Duration
	CAValidity   time.Duration
	Now          func() time.Time
}

// Master describes the certificates of one control-plane node.
type Master struct {
	ClusterName, NodeName                       string
	Address                                     netip.Addr
	Endpoint                                    string
	APIServerSANs, EtcdServerSANs, EtcdPeerSANs []string
	ServiceSubnet                               netip.Prefix
	DNSDomain                                   string
	Validity                                    time.Duration
	Algorithm                                   Algorithm
}

// Authority holds the three CAs and the service-account key pair.
type Authority struct{}

func NewAuthority(Options) (*Authority, error)                            { panic("declared only") }
func LoadAuthority(Files) (*Authority, error)                             { panic("declared only") }
func AuthorityPaths() []string                                            { panic("declared only") }
func MasterPaths() []string                                               { panic("declared only") }
func Mode(path string) fs.FileMode                                        { panic("declared only") }
func (*Authority) Files() Files                                           { panic("declared only") }
func (*Authority) CACert() []byte                                         { panic("declared only") }
func (*Authority) Fingerprint() string                                    { panic("declared only") }
func (*Authority) IssueMaster(spec Master, existing Files) (Files, error) { panic("declared only") }
func (*Authority) StaleMaster(spec Master, existing Files) []string       { panic("declared only") }
func (*Authority) Client(commonName string, groups []string, validity time.Duration) (certPEM, keyPEM []byte, err error) {
	panic("declared only")
}
func DiscoveryKubeconfig(server string, ca []byte, token string) ([]byte, error) {
	panic("declared only")
}
