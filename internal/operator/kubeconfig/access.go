// Package kubeconfig writes the access to a cluster into kubeconfig files, and takes it out again.
package kubeconfig

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Access is all that a client needs to reach a cluster.
type Access struct {
	// Cluster is the name of the cluster, and Server the URL of its API.
	Cluster, Server string
	// CA, ClientCert and ClientKey are PEM.
	CA, ClientCert, ClientKey []byte
	// Namespace, if it is set, is the context's.
	Namespace string
	// Renews, if it is not nil, says whether a certificate that a kubeconfig has must make way for this one.
	Renews func(cert []byte) bool
}

// ContextName is the name of a cluster's context, and of its cluster and user entries.
func ContextName(cluster string) string { return "slipway-" + cluster }

// Render returns a kubeconfig that holds only a, as its current context.
func Render(a Access) ([]byte, error) {
	if err := a.validate(); err != nil {
		return nil, err
	}
	config := api.NewConfig()
	a.putInto(config)
	config.CurrentContext = ContextName(a.Cluster)
	return encode(config)
}

func (a Access) validate() error {
	if a.Cluster == "" || a.Server == "" || len(a.CA) == 0 || len(a.ClientCert) == 0 || len(a.ClientKey) == 0 {
		return errors.New("a kubeconfig needs a cluster name, a server, a CA, and a client certificate and key")
	}
	return nil
}

// putInto sets the three entries, and keeps what the user added to them that
// does not conflict: a namespace, a proxy, extensions.
func (a Access) putInto(config *api.Config) {
	name := ContextName(a.Cluster)

	cluster := entry(config.Clusters, name, api.NewCluster)
	cluster.Server, cluster.TLSServerName = a.Server, ""
	cluster.CertificateAuthorityData, cluster.CertificateAuthority, cluster.InsecureSkipTLSVerify = a.CA, "", false

	user := entry(config.AuthInfos, name, api.NewAuthInfo)
	if _, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData); err != nil || a.Renews == nil || a.Renews(user.ClientCertificateData) {
		user.ClientCertificateData, user.ClientKeyData = a.ClientCert, a.ClientKey
	}
	user.ClientCertificate, user.ClientKey = "", ""

	context := entry(config.Contexts, name, api.NewContext)
	context.Cluster, context.AuthInfo, context.Namespace = name, name, cmp.Or(a.Namespace, context.Namespace)
}

func entry[T any](entries map[string]*T, name string, create func() *T) *T {
	if entries[name] == nil {
		entries[name] = create()
	}
	return entries[name]
}

func encode(config *api.Config) ([]byte, error) {
	data, err := clientcmd.Write(*config)
	if err != nil {
		return nil, fmt.Errorf("encode the kubeconfig: %w", err)
	}
	return data, nil
}
