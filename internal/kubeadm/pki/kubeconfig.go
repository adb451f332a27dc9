package pki

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
)

// DiscoveryKubeconfig returns the file with which a joining node verifies the API server against
// ca and signs in with a bootstrap token. The server is an https URL or host:port.
func DiscoveryKubeconfig(server string, ca []byte, token string) ([]byte, error) {
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	if u, err := url.Parse(server); err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("the API server %q is neither an https URL nor host:port", server)
	}
	if _, err := certutil.ParseCertsPEM(ca); err != nil {
		return nil, fmt.Errorf("read the CA certificate: %w", err)
	}
	if token == "" {
		return nil, errors.New("the join token is empty")
	}
	cluster := &api.Cluster{Server: server, CertificateAuthorityData: ca}
	return encodeKubeconfig("kubernetes", cluster, "tls-bootstrap-token-user", &api.AuthInfo{Token: token})
}

func (a *Authority) kubeconfig(clusterName string, c credential, certPEM, keyPEM []byte) ([]byte, error) {
	cluster := &api.Cluster{Server: c.server, CertificateAuthorityData: a.CACert()}
	user := &api.AuthInfo{ClientCertificateData: certPEM, ClientKeyData: keyPEM}
	return encodeKubeconfig(clusterName, cluster, c.leaf.commonName, user)
}

func encodeKubeconfig(clusterName string, cluster *api.Cluster, userName string, user *api.AuthInfo) ([]byte, error) {
	context := userName + "@" + clusterName
	data, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{clusterName: cluster},
		AuthInfos:      map[string]*api.AuthInfo{userName: user},
		Contexts:       map[string]*api.Context{context: {Cluster: clusterName, AuthInfo: userName}},
		CurrentContext: context,
	})
	if err != nil {
		return nil, fmt.Errorf("encode a kubeconfig: %w", err)
	}
	return data, nil
}

func (a *Authority) kubeconfigSatisfies(c credential, data []byte) bool {
	config, err := clientcmd.Load(data)
	if err != nil {
		return false
	}
	context := config.Contexts[config.CurrentContext]
	if context == nil {
		return false
	}
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return false
	}
	// Once the file points at the kubelet's own certificate, the kubelet renews that by itself.
	if c.name == kubeletConf && user.ClientCertificate != "" {
		return true
	}
	trusted, err := certutil.ParseCertsPEM(cluster.CertificateAuthorityData)
	return err == nil &&
		slices.ContainsFunc(trusted, a.cas[clusterCA].cert.Equal) &&
		cluster.Server == c.server &&
		a.satisfies(c.leaf, user.ClientCertificateData, user.ClientKeyData)
}
