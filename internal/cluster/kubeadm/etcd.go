package kubeadm

import (
	"fmt"
	"net/url"
	"slices"

	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

const (
	localEtcd    = kindCluster + ".etcd.local"
	externalEtcd = kindCluster + ".etcd.external"
)

// ExternalEtcd returns the etcd that the user runs, or nil if the masters run their own.
func (c *Config) ExternalEtcd() *v1beta4.ExternalEtcd { return c.Cluster.Etcd.External.DeepCopy() }

// EtcdDataDir returns where the masters keep etcd's data, or "" with an external etcd.
func (c *Config) EtcdDataDir() string { return c.docs.text(localEtcd + ".dataDir") }

// LoadAuthority reads the CAs that this cluster has from a master's files.
func (c *Config) LoadAuthority(files pki.Files) (*pki.Authority, error) {
	if c.ExternalEtcd() != nil {
		return pki.LoadAuthorityWithoutEtcd(files)
	}
	return pki.LoadAuthority(files)
}

// chooseEtcd leaves one of etcd.local and etcd.external, as kubeadm demands.
func chooseEtcd(docs object) []Problem {
	if len(docs.list(externalEtcd+".endpoints")) == 0 {
		docs.remove(externalEtcd)
		return nil
	}
	docs.remove(localEtcd)
	var rules []rule
	for flag, field := range map[string]string{"etcd-cafile": "caFile", "etcd-certfile": "certFile", "etcd-keyfile": "keyFile"} {
		rules = append(rules, ownFlag(apiServerArgs, flag, "it is set in etcd.external."+field, docs.text(externalEtcd+"."+field)))
	}
	return violations(docs, nil, rules)
}

// checkEtcd returns what is wrong with an etcd mapping, or "".
func checkEtcd(etcd object) string {
	local, _ := etcd["local"].(object)
	external, _ := etcd["external"].(object)
	if len(external) == 0 {
		return ""
	}
	ca, cert, key := external.text("caFile"), external.text("certFile"), external.text("keyFile")
	endpoints := external.list("endpoints")
	switch {
	case !isEmpty(local):
		return "has both local and external; remove one"
	case len(endpoints) == 0:
		return "needs external.endpoints"
	case (cert == "") != (key == "") || cert != "" && ca == "":
		return "needs external.caFile, certFile and keyFile together, or caFile alone"
	case slices.ContainsFunc(endpoints, func(endpoint any) bool { return !isEtcdURL(fmt.Sprint(endpoint), ca != "") }):
		return "each of external.endpoints must be a URL such as https://192.0.2.1:2379, with no login; http:// goes only without certificates"
	}
	return ""
}

func isEtcdURL(text string, needsTLS bool) bool {
	u, err := url.Parse(text)
	return err == nil && u.Hostname() != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http" && !needsTLS)
}
