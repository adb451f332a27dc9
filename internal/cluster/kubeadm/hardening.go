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
	// FileAt returns what the user's images or Clusterfile put at a path on masters, or nil.
	FileAt func(path string) []byte
}

// ServerFile is a file that the API server reads when it starts. Its path follows from its content, so
// a change restarts the server, and the old file is still there to go back to.
type ServerFile struct {
	Path    string
	Content []byte
}

// hardener adds the safe defaults that suit what the user has given.
type hardener struct {
	Hardening
	given, layer object
	minor        uint
	files        []ServerFile
}

// harden returns given over the safe defaults over the other defaults, and the files that the result names.
func harden(with Hardening, defaults, given object, minor uint) (object, []ServerFile) {
	h := &hardener{Hardening: with, given: given, layer: builtIn("defaults.yaml"), minor: minor}
	// An API server that is not root could neither read the key nor write the log.
	rootless, _ := given.get(kindCluster + ".featureGates.RootlessControlPlane")
	if rootless != true {
		h.layer = overlay(h.layer, builtIn("audit-log.yaml"))
		h.addFlag(apiServerArgs, encryptionFlag, path.Join(pki.Dir, pki.EncryptionConfig))
	}
	h.limitAnonymous()
	if !h.kubeletsHaveOwnFiles() {
		h.addFlag(apiServerArgs, kubeletCAFlag, pkiDir+"/ca.crt")
	}
	if h.CIS {
		h.addCIS()
	}
	docs := overlay(defaults, h.layer, given)
	// A layer's flag would replace this one, and the server takes both.
	if minor < 32 && strings.HasPrefix(docs.serverFlag(authenticationFlag), serverDir) {
		docs.add(apiServerArgs, arg("feature-gates", "AnonymousAuthConfigurableEndpoints=true"))
	}
	if rootless != true {
		docs = h.withAuditPolicy(docs)
	}
	return docs, h.files
}

// withAuditPolicy gives the server a copy of the policy wherever its text is known, so that a change takes effect.
func (h *hardener) withAuditPolicy(docs object) object {
	policy, inPod := []byte(h.AuditPolicy), docs.serverFlag(auditPolicyFlag)
	onHost, mounted := docs.serverPathOnHost(inPod)
	switch {
	case len(policy) > 0:
	case inPod == "":
		policy = hardeningFile("audit-policy.yaml")
	default:
		policy = h.FileAt(onHost)
	}
	if complete, sound := recordingApplications(policy); sound {
		named := object{}
		named.add(apiServerArgs, arg(auditPolicyFlag, h.addFile("audit-policy", complete)))
		return overlay(docs, named)
	}
	if !mounted && path.IsAbs(inPod) && !strings.HasPrefix(inPod, pkiDir+"/") {
		docs.add(apiServerVolumes, auditPolicyVolume(inPod))
	}
	return docs
}

func auditPolicyVolume(file string) object {
	return object{"name": "slipway-audit-policy", "hostPath": file, "mountPath": file, "pathType": "File", "readOnly": true}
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
	content := append([]byte("apiVersion: apiserver.config.k8s.io/"+version+"\n"), hardeningFile("authentication.yaml")...)
	h.addFlag(apiServerArgs, authenticationFlag, h.addFile("authentication", content))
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
		h.addFlag(apiServerArgs, admissionFlag, h.addFile("admission", hardeningFile("admission.yaml")))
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
	h.layer.add(args, arg(name, value))
}

// addFile returns the file's path.
func (h *hardener) addFile(name string, content []byte) string {
	sum := sha256.Sum256(content)
	file := ServerFile{Path: fmt.Sprintf("%s/%s-%x.yaml", serverDir, name, sum[:6]), Content: content}
	h.files = append(h.files, file)
	return file.Path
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
