package kubeadm

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

//go:embed hardening
var hardeningFiles embed.FS

// serverDir is the folder of masters, mounted in the API server's pod, that has the ServerFiles.
const serverDir = "/etc/slipway/apiserver"

// Hardening is what the safe defaults depend on. Each of them gives way to a layer's own settings.
type Hardening struct {
	// AuditPolicy is the text of the Clusterfile's, if it has one.
	AuditPolicy string
	// CIS adds the controls that can break ordinary workloads.
	CIS bool
	// KubeletFlags are the names of those that any host group sets.
	KubeletFlags []string
	// Checksums are those of the files that the user's images and Clusterfile put on masters, by path.
	Checksums map[string]string
}

// ServerFile is a file that the API server reads when it starts. Its path follows from its content, so
// a change restarts the server, and the old file is still there to go back to.
type ServerFile struct {
	Path    string
	Content []byte
}

// hardener makes the layer of safe defaults that suits what the user has given.
type hardener struct {
	Hardening
	given, layer object
	minor        uint
	files        []ServerFile
}

// harden returns the layer between Slipway's other defaults and given, and the files that it names.
func harden(s Settings, given object, minor uint) (object, []ServerFile) {
	h := &hardener{Hardening: *s.Hardening, given: given, layer: builtIn("defaults.yaml"), minor: minor}
	// An API server that is not root could neither read the key nor write the log.
	if rootless, _ := given.get(kindCluster + ".featureGates.RootlessControlPlane"); rootless != true {
		h.addFlag(apiServerArgs, encryptionFlag, path.Join(pki.Dir, pki.EncryptionConfig))
		h.audit(s.AuditPolicy != "")
	}
	h.limitAnonymous()
	if !h.kubeletsHaveOwnFiles() {
		h.addFlag(apiServerArgs, kubeletCAFlag, pkiDir+"/ca.crt")
	}
	if h.CIS {
		h.addCIS()
	}
	return h.layer, h.files
}

func (h *hardener) audit(ofBase bool) {
	h.layer = overlay(h.layer, builtIn("audit-log.yaml"))
	switch {
	case h.AuditPolicy != "":
		h.addFile(auditPolicyFlag, "audit-policy", []byte(h.AuditPolicy))
	case !ofBase && !h.userSets(auditPolicyFlag):
		h.addFile(auditPolicyFlag, "audit-policy", hardeningFile("audit-policy.yaml"))
	}
}

// limitAnonymous is left to RBAC beside the flags that the API server refuses together with such a file.
func (h *hardener) limitAnonymous() {
	if slices.ContainsFunc([]string{authenticationFlag, "anonymous-auth", "oidc-issuer-url"}, h.userSets) {
		return
	}
	version := "v1"
	if h.minor < 34 {
		version = "v1beta1"
	}
	h.addFile(authenticationFlag, "authentication", append([]byte("apiVersion: apiserver.config.k8s.io/"+version+"\n"), hardeningFile("authentication.yaml")...))
}

// kubeletsHaveOwnFiles reports whether any kubelet is told where its serving certificate is.
func (h *hardener) kubeletsHaveOwnFiles() bool {
	return h.given.text(kindKubelet+".tlsCertFile") != "" || slices.ContainsFunc([]string{"tls-cert-file", "cert-dir"}, func(flag string) bool {
		return slices.Contains(h.KubeletFlags, flag) || len(h.given.kubeletFlag(flag)) > 0
	})
}

func (h *hardener) addCIS() {
	h.layer = overlay(h.layer, builtIn("cis.yaml"))
	if !h.userSets(admissionFlag) {
		h.addFile(admissionFlag, "admission", hardeningFile("admission.yaml"))
	}
	var suites []string
	for _, key := range []string{"ECDSA", "RSA"} {
		for _, cipher := range []string{"AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"} {
			suites = append(suites, "TLS_ECDHE_"+key+"_WITH_"+cipher)
		}
	}
	for _, args := range []string{apiServerArgs, controllerArgs, schedulerArgs} {
		h.addFlag(args, "tls-cipher-suites", strings.Join(suites, ","))
	}
	// etcd refuses a list where only TLS 1.3 is allowed.
	if !slices.Contains(h.given.flag(etcdArgs, "tls-min-version"), "TLS1.3") {
		h.addFlag(etcdArgs, "cipher-suites", strings.Join(suites, ","))
	}
	h.layer.set(kindKubelet+".tlsCipherSuites", listOf(suites))
}

func (h *hardener) userSets(flag string) bool { return len(h.given.flag(apiServerArgs, flag)) > 0 }

func (h *hardener) addFlag(args, name, value string) {
	h.layer.set(args, append(h.layer.list(args), arg(name, value)))
}

func (h *hardener) addFile(flag, name string, content []byte) {
	sum := sha256.Sum256(content)
	file := ServerFile{Path: fmt.Sprintf("%s/%s-%x.yaml", serverDir, name, sum[:6]), Content: content}
	h.files = append(h.files, file)
	h.addFlag(apiServerArgs, flag, file.Path)
}

// completeHardening adds what must stand beside the layers' own entries, and so cannot be a layer.
func completeHardening(docs object, h *Hardening, minor uint) {
	add := func(list string, item object) { docs.set(list, append(docs.list(list), item)) }
	// The flag may be given twice.
	if minor < 32 && strings.HasPrefix(docs.lastFlag(apiServerArgs, authenticationFlag), serverDir) {
		add(apiServerArgs, arg("feature-gates", "AnonymousAuthConfigurableEndpoints=true"))
	}
	policy := docs.lastFlag(apiServerArgs, auditPolicyFlag)
	if !path.IsAbs(policy) {
		return
	}
	onHost, mounted := docs.serverPathOnHost(policy)
	if !mounted && !strings.HasPrefix(policy, pkiDir+"/") {
		add(apiServerVolumes, auditPolicyVolume(policy))
	}
	// The server reads the policy only when it starts, which a changed pod makes it do.
	if sum, known := h.Checksums[onHost]; known {
		add(kindCluster+".apiServer.extraEnvs", arg("SLIPWAY_AUDIT_POLICY_SHA256", sum))
	}
}

func auditPolicyVolume(file string) object {
	return object{"name": "slipway-audit-policy", "hostPath": file, "mountPath": file, "pathType": "File", "readOnly": true}
}

func (h *Hardening) problems(given object) []Problem {
	if h == nil || h.AuditPolicy == "" {
		return nil
	}
	return violations(given, nil, []rule{ownFlag(apiServerArgs, auditPolicyFlag, "spec.api.auditPolicy has the policy")})
}

func hardeningFile(name string) []byte {
	content, _ := hardeningFiles.ReadFile("hardening/" + name) // tests read each one
	return content
}

func builtIn(name string) object {
	layer, _ := Parse(hardeningFile(name)) // tests look for the values of each one
	return layer.docs
}
