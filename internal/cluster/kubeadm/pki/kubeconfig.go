package pki

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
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

// currentContext returns the parts of a kubeconfig that are in use, or false if it is damaged.
func currentContext(data []byte) (config *api.Config, cluster *api.Cluster, user *api.AuthInfo, ok bool) {
	config, err := clientcmd.Load(data)
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return nil, nil, nil, false
	}
	context := config.Contexts[config.CurrentContext]
	cluster, user = config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	return config, cluster, user, cluster != nil && user != nil
}

// rotated reports whether a file points at the kubelet's own certificate, which the kubelet renews.
func rotated(c credential, user *api.AuthInfo) bool {
	return c.name == kubeletConf && user.ClientCertificate != ""
}

// moveRotated returns a rotated kubelet.conf with only its server changed, or false for any other file.
func moveRotated(c credential, data []byte) ([]byte, bool) {
	config, cluster, user, ok := currentContext(data)
	if !ok || !rotated(c, user) {
		return nil, false
	}
	cluster.Server = c.server
	moved, err := clientcmd.Write(*config)
	return moved, err == nil
}

func (a *Authority) kubeconfigSatisfies(c credential, data []byte) bool {
	_, cluster, user, ok := currentContext(data)
	if !ok || cluster.Server != c.server {
		return false
	}
	if rotated(c, user) {
		return true
	}
	trusted, err := certutil.ParseCertsPEM(cluster.CertificateAuthorityData)
	return err == nil &&
		slices.ContainsFunc(trusted, a.cas[clusterCA].cert.Equal) &&
		a.satisfies(c.leaf, user.ClientCertificateData, user.ClientKeyData)
}

// LocalKubeconfig signs a user in at a master's own API server.
func (a *Authority) LocalKubeconfig(master Master, user string, groups ...string) ([]byte, error) {
	c := credential{server: "https://" + netip.AddrPortFrom(master.Address.Unmap(), APIPort).String(), leaf: clientLeaf(clusterCA, user, groups...)}
	certPEM, keyPEM, err := a.issue(c.leaf, ECDSAP256, cmp.Or(master.Validity, DefaultValidity))
	if err != nil {
		return nil, err
	}
	return a.kubeconfig(master.ClusterName, c, certPEM, keyPEM)
}
