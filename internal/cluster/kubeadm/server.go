package kubeadm

import (
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

const apiServerVolumes = kindCluster + ".apiServer.extraVolumes"

// The API server's flags that name a file.
const (
	encryptionFlag     = "encryption-provider-config"
	auditPolicyFlag    = "audit-policy-file"
	authenticationFlag = "authentication-config"
	admissionFlag      = "admission-control-config-file"
	kubeletCAFlag      = "kubelet-certificate-authority"
)

// ServerFiles are those that each master needs for these settings.
func (c *Config) ServerFiles() []ServerFile { return c.files }

// EncryptsSecrets reports whether the API server has Slipway's key, and not the user's or none.
func (c *Config) EncryptsSecrets() bool {
	return c.docs.serverFlag(encryptionFlag) == path.Join(pki.Dir, pki.EncryptionConfig)
}

// IssuesKubeletCerts reports whether Slipway must give each kubelet the certificate by which the API server knows it.
func (c *Config) IssuesKubeletCerts() bool {
	asksTheAPI := c.Kubelet.ServerTLSBootstrap || slices.Contains(c.docs.kubeletFlag("rotate-server-certificates"), "true")
	return c.docs.serverFlag(kubeletCAFlag) == pkiDir+"/ca.crt" && !asksTheAPI && c.Kubelet.TLSCertFile == ""
}

// serverPathOnHost follows a path in the API server's pod through its extra volumes.
func (o object) serverPathOnHost(inPod string) (onHost string, mounted bool) {
	onHost, deepest := inPod, ""
	for _, item := range o.list(apiServerVolumes) {
		volume, _ := item.(object)
		mount := path.Clean(volume.text("mountPath"))
		if rest, below := strings.CutPrefix(inPod+"/", mount+"/"); below && len(mount) > len(deepest) {
			onHost, deepest = path.Join(volume.text("hostPath"), rest), mount
		}
	}
	return onHost, deepest != ""
}
