package pki

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	year = 365 * 24 * time.Hour

	// DefaultValidity is the life of a leaf when none is given.
	DefaultValidity = 5 * year

	minCAValidity = 10 * year

	// backdate lets a node whose clock is behind ours accept a new certificate.
	backdate = time.Hour
)

// Options shape a new Authority.
type Options struct {
	Algorithm Algorithm
	// LeafValidity is how long leaves will last. Zero means DefaultValidity.
	LeafValidity time.Duration
	// CAValidity is how long the CAs last. Zero means ten years or twice LeafValidity,
	// whichever is longer.
	CAValidity time.Duration
	// ExternalEtcd leaves out the etcd CA.
	ExternalEtcd bool
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
}

// Authority holds the cluster and front-proxy CAs, the service-account key pair and, unless etcd is
// external, the etcd CA. It never changes, so it is safe for concurrent use.
type Authority struct {
	files Files
	cas   map[string]signer
	now   func() time.Time
}

type signer struct {
	cert *x509.Certificate
	key  crypto.Signer
}

// NewAuthority makes the CAs and the service-account key pair of a new cluster.
func NewAuthority(o Options) (*Authority, error) {
	if o.LeafValidity < 0 || o.CAValidity < 0 {
		return nil, errors.New("a certificate's validity cannot be negative")
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	now := o.Now()
	end := now.Add(o.CAValidity)
	if o.CAValidity == 0 {
		// Added twice, since doubling a duration of 147 years or more overflows.
		half := max(cmp.Or(o.LeafValidity, DefaultValidity), minCAValidity/2)
		end = now.Add(half).Add(half)
	}

	files := Files{}
	commonNames := map[string]string{clusterCA: "kubernetes", frontProxyCA: "front-proxy-ca", etcdCA: "etcd-ca"}
	for _, name := range caNames(o.ExternalEtcd) {
		commonName := commonNames[name]
		key, keyPEM, err := newKey(o.Algorithm)
		if err != nil {
			return nil, err
		}
		template := &x509.Certificate{
			Subject:               pkix.Name{CommonName: commonName},
			DNSNames:              []string{commonName},
			NotBefore:             now.Add(-backdate),
			NotAfter:              end,
			KeyUsage:              leafKeyUsage | x509.KeyUsageCertSign,
			BasicConstraintsValid: true,
			IsCA:                  true,
		}
		certPEM, err := signer{template, key}.sign(template, key.Public())
		if err != nil {
			return nil, err
		}
		files[name+certSuffix], files[name+keySuffix] = certPEM, keyPEM
	}

	key, keyPEM, err := newKey(o.Algorithm)
	if err != nil {
		return nil, err
	}
	files[serviceAccountKey] = keyPEM
	if files[serviceAccountPub], err = encodePublicKey(key); err != nil {
		return nil, err
	}

	a, err := loadAuthority(files, caNames(o.ExternalEtcd))
	if err != nil {
		return nil, err
	}
	return a.WithClock(o.Now), nil
}

// LoadAuthority reads the files that AuthorityPaths lists and ignores any others. Its error names
// every file that is missing or damaged, and every key that is not its certificate's.
func LoadAuthority(files Files) (*Authority, error) { return loadAuthority(files, caNames(false)) }

// LoadAuthorityWithoutEtcd is LoadAuthority for a cluster with an external etcd. It does not look
// at the files under pki/etcd, which are the user's.
func LoadAuthorityWithoutEtcd(files Files) (*Authority, error) {
	return loadAuthority(files, caNames(true))
}

func loadAuthority(files Files, cas []string) (*Authority, error) {
	a := &Authority{files: copyFiles(files, authorityPaths(cas)), cas: map[string]signer{}, now: time.Now}
	var faults []error
	for _, name := range cas {
		ca, err := loadCA(files, name)
		a.cas[name] = ca
		faults = append(faults, err)
	}
	if err := errors.Join(append(faults, checkServiceAccount(files))...); err != nil {
		return nil, err
	}
	return a, nil
}

func loadCA(files Files, name string) (signer, error) {
	certPath, keyPath := name+certSuffix, name+keySuffix
	certs, certErr := load(files, certPath, certutil.ParseCertsPEM)
	key, keyErr := load(files, keyPath, parseKey)
	if err := errors.Join(certErr, keyErr); err != nil {
		return signer{}, err
	}
	// As in kubeadm, the first certificate of a bundle is the one that signs.
	cert := certs[0]
	if !cert.IsCA {
		return signer{}, fmt.Errorf("%s is not a CA certificate", certPath)
	}
	if !belongsTo(key, cert.PublicKey) {
		return signer{}, fmt.Errorf("%s is not the key of %s", keyPath, certPath)
	}
	return signer{cert, key}, nil
}

func checkServiceAccount(files Files) error {
	key, keyErr := load(files, serviceAccountKey, parseKey)
	publics, publicErr := load(files, serviceAccountPub, keyutil.ParsePublicKeysPEM)
	if err := errors.Join(keyErr, publicErr); err != nil {
		return err
	}
	if !slices.ContainsFunc(publics, func(public any) bool { return belongsTo(key, public) }) {
		return fmt.Errorf("%s is not the key of %s", serviceAccountKey, serviceAccountPub)
	}
	return nil
}

func load[T any](files Files, path string, parse func([]byte) (T, error)) (parsed T, err error) {
	data, ok := files[path]
	if !ok {
		return parsed, fmt.Errorf("%s is missing", path)
	}
	if parsed, err = parse(data); err != nil {
		return parsed, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return parsed, nil
}

func copyFiles(files Files, paths []string) Files {
	out := Files{}
	for _, path := range paths {
		out[path] = bytes.Clone(files[path])
	}
	return out
}

// WithClock returns the same authority, reading the time from now.
func (a *Authority) WithClock(now func() time.Time) *Authority {
	return &Authority{files: a.files, cas: a.cas, now: now}
}

// Files returns the files that all masters share, byte for byte as they were made or loaded.
func (a *Authority) Files() Files { return copyFiles(a.files, slices.Collect(maps.Keys(a.files))) }

// CACert returns the cluster CA's certificate in PEM form.
func (a *Authority) CACert() []byte { return bytes.Clone(a.files[clusterCA+certSuffix]) }

// Fingerprint identifies the cluster CA by its public key, in the form of kubeadm's
// --discovery-token-ca-cert-hash.
func (a *Authority) Fingerprint() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(a.cas[clusterCA].cert.RawSubjectPublicKeyInfo))
}

func (s signer) sign(template *x509.Certificate, public crypto.PublicKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, s.cert, public, s.key)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate for %s: %w", template.Subject.CommonName, err)
	}
	return certutil.EncodeCertificates(&x509.Certificate{Raw: der})
}
