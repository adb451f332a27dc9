// Package kubeconfig writes a cluster's access into kubeconfig files and takes it out again.
package kubeconfig

import "errors"

// Access is all that a client needs to reach a cluster.
type Access struct {
	Cluster, Server, TLSServerName string
	CA, ClientCert, ClientKey      []byte
}

// ContextName names the context, cluster and user entries of a cluster.
func ContextName(cluster string) string { return "slipway-" + cluster }

// Render returns a kubeconfig that holds only a.
func Render(a Access) ([]byte, error) { return nil, errors.ErrUnsupported }

// Merge puts a into a kubeconfig.
func Merge(path string, a Access) (written string, changed bool, err error) {
	return "", false, errors.ErrUnsupported
}

// Remove takes a cluster out of a kubeconfig.
func Remove(path, cluster string) (changed bool, err error) { return false, errors.ErrUnsupported }

// Check tells whether Merge could use path.
func Check(path string) error { return errors.ErrUnsupported }

// Credentials takes the CA and client credentials out of a kubeadm admin.conf.
func Credentials(adminConf []byte) (Access, error) { return Access{}, errors.ErrUnsupported }
