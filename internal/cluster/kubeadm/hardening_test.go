package kubeadm

import (
	"fmt"
	"strings"
	"testing"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/yaml"
)

func hardened(h Hardening, version, layer string) (*Config, error) {
	s := settings()
	s.Hardening, s.KubernetesVersion = &h, version
	return merge(s, layer)
}

func serverFlag(name, value string) string {
	return clusterDoc + "\napiServer: {extraArgs: [{name: " + name + ", value: '" + value + "'}]}"
}

// fileOf returns the content of the file that a flag names, if that is one of ours.
func fileOf(c *Config, flag string) string {
	for _, file := range c.ServerFiles() {
		if file.Path == c.docs.serverFlag(flag) {
			return string(file.Content)
		}
	}
	return ""
}

func TestTheSafeDefaults(t *testing.T) {
	master := Node{Name: "master-1", Addresses: addresses("192.0.2.10")}
	plain, cis := must(hardened(Hardening{}, "v1.34.3", "")), must(hardened(Hardening{CIS: true}, "v1.34.3", ""))
	golden(t, "init-hardened", must(plain.InitFile(master)))
	golden(t, "init-cis", must(cis.InitFile(master)))
	equal(t, "ours", []bool{plain.EncryptsSecrets(), plain.IssuesKubeletCerts()}, []bool{true, true})
	equal(t, "the built-in policy's fault", CheckAuditPolicy(fileOf(plain, auditPolicyFlag)), nil)
	equal(t, "Pod Security", strings.Contains(fileOf(cis, admissionFlag), "enforce: restricted"), true)
}

func TestAUsersOwnSettingsWin(t *testing.T) {
	const kubeletDoc = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	type outcome struct{ Encrypts, Issues, Verifies, LimitsAnonymous bool }
	for layer, want := range map[string]outcome{
		serverFlag("encryption_provider_config", "/keys"): {false, true, true, true},
		serverFlag("authentication-config", "/mine"):      {true, true, true, false},
		serverFlag("oidc-issuer-url", "https://id.test"):  {true, true, true, false},
		serverFlag("anonymous-auth", "true"):              {true, true, true, false},
		serverFlag(kubeletCAFlag, "/other.crt"):           {true, false, true, true},
		kubeletDoc + "serverTLSBootstrap: true":           {true, false, true, true},
		kubeletDoc + "tlsCertFile: /mine.crt":             {true, false, false, true},
	} {
		c := must(hardened(Hardening{}, "v1.34.3", layer))
		equal(t, layer, outcome{c.EncryptsSecrets(), c.IssuesKubeletCerts(), c.docs.serverFlag(kubeletCAFlag) != "", fileOf(c, authenticationFlag) != ""}, want)
	}
	equal(t, "verified with a group's own files", must(hardened(Hardening{KubeletFlags: []string{"cert-dir"}}, "v1.34.3", "")).docs.flag(apiServerArgs, kubeletCAFlag), nil)
}

func TestAnonymousAccessIsLimitedInEachRelease(t *testing.T) {
	for version, want := range map[string]struct {
		api   string
		gates []string
	}{
		"v1.31.4": {"/v1beta1\n", []string{"Mine=true", "AnonymousAuthConfigurableEndpoints=true"}},
		"v1.33.4": {"/v1beta1\n", []string{"Mine=true"}},
		"v1.37.2": {"/v1\n", []string{"Mine=true"}},
	} {
		c := must(hardened(Hardening{}, version, serverFlag("feature-gates", "Mine=true")))
		equal(t, version+" has "+want.api, strings.Contains(fileOf(c, authenticationFlag), want.api), true)
		equal(t, version, c.docs.flag(apiServerArgs, "feature-gates"), want.gates)
	}
}

func TestABadAuditPolicyIsRefused(t *testing.T) {
	const header = "apiVersion: audit.k8s.io/v1\nkind: Policy\n"
	for text, want := range map[string]string{
		"./policy.yaml":                         "is not an audit policy",
		"rules: [{level: None}]":                "kind: Policy",
		header:                                  "no rules",
		header + "rules: [{level: Everything}]": "Everything",
		header + "rules: [{level: None, verb: get}]": "verb",
	} {
		if err := CheckAuditPolicy(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAUsersAuditPolicyTakesEffect(t *testing.T) {
	const policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None, verbs: [get]}, {level: Request, namespaces: [%s]}]}"
	byFlag := serverFlag(auditPolicyFlag, "/etc/policy.yaml")
	for name, with := range map[string]func(text string) *Config{
		"the field": func(text string) *Config { return must(hardened(Hardening{AuditPolicy: text}, "v1.34.3", "")) },
		"the flag": func(text string) *Config {
			return must(hardened(Hardening{FileAt: func(string) []byte { return []byte(text) }}, "v1.34.3", byFlag))
		},
	} {
		c := with(fmt.Sprintf(policy, "shop"))
		var inForce auditv1.Policy
		equal(t, name, yaml.Unmarshal([]byte(fileOf(c, auditPolicyFlag)), &inForce), nil)
		ours := []string{ApplicationsGroup}
		equal(t, name+": the rules", inForce.Rules, []auditv1.PolicyRule{
			{Level: "Metadata", Verbs: []string{"get"}, UserGroups: ours}, {Level: "None", Verbs: []string{"get"}},
			{Level: "Request", Namespaces: []string{"shop"}}, {Level: "Metadata", UserGroups: ours}, {Level: "None"},
		})
		equal(t, name+": the log", c.AuditLog(), "/var/log/kubernetes/audit/audit.log")
		equal(t, name+": another policy restarts the server", c.NodeDigest(true) != with(fmt.Sprintf(policy, "bank")).NodeDigest(true), true)
	}
	_, mounted := must(hardened(Hardening{FileAt: func(string) []byte { return nil }}, "v1.34.3", byFlag)).docs.serverPathOnHost("/etc/policy.yaml")
	equal(t, "the pod has a file that only the masters know", mounted, true)
	_, err := hardened(Hardening{AuditPolicy: fmt.Sprintf(policy, "shop")}, "v1.34.3", byFlag)
	wantProblems(t, err, "spec.api.auditPolicy has the policy")
}
