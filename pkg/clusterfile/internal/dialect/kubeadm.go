package dialect

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// readKubeadm returns a document with only what Slipway accepts, or what is plainly wrong.
func (t *translator) readKubeadm(kind string, doc *yaml.Node) *yaml.Node {
	versions, fields := kubeadmKind(kind)
	version := textOf(find(doc, "apiVersion"))
	tidied := t.tidyKubeadm(doc, fields, kind)
	if tidied.recased || tidied.emptied || tidied.repeated {
		t.notice(doc.Line, kind, "%s", tidied)
	}
	if !slices.Contains(versions, version) {
		t.notice(doc.Line, kind, "is read as %s, as %s goes by the kind alone", versions[0], t.from)
		version = versions[0]
	}
	put(doc, "apiVersion", text(version, doc.Line))

	switch kind {
	case "ClusterConfiguration":
		t.readClusterConfiguration(doc)
	case "InitConfiguration", "JoinConfiguration":
		if args := find(doc, "nodeRegistration.kubeletExtraArgs"); args != nil && t.from == Sealos {
			t.notice(args.Line, kind+".nodeRegistration.kubeletExtraArgs", "these take effect; sealos would drop them")
		}
		t.readSkipPhases(doc, kind)
	}
	for _, path := range []string{"nodeRegistration.criSocket", "containerRuntimeEndpoint", "imageServiceEndpoint"} {
		if socket := take(doc, path); socket != nil {
			t.notice(socket.Line, kind+"."+path, "is not used: Slipway installs the container runtime, and knows its socket")
		}
	}
	t.dropRefused(doc)
	t.tidyKubeadm(doc, fields, kind) // of the mappings that are empty by now
	return doc
}

func (t *translator) readClusterConfiguration(doc *yaml.Node) {
	const (
		kind      = "ClusterConfiguration."
		whyImages = "the base image holds the system images"
	)
	for _, field := range []string{"podSubnet", "serviceSubnet"} {
		t.setSubnet(field, take(doc, "networking."+field))
	}
	put(t.spec, "pki.validity", take(doc, "certificateValidityPeriod"))
	// What these must be is known only once the base image is.
	for _, owned := range [][2]string{
		{"clusterName", "the cluster's name is metadata.name"},
		{"kubernetesVersion", "the base image decides the version"},
		{"controlPlaneEndpoint", "the API is apiserver.cluster.local:6443; spec.api.endpoint of slipway/v1 names an outside balancer"},
		{"imageRepository", whyImages}, {"dns.imageRepository", whyImages}, {"dns.imageTag", whyImages},
		{"etcd.local.imageRepository", whyImages}, {"etcd.local.imageTag", whyImages},
	} {
		if value := take(doc, owned[0]); value != nil {
			t.notice(value.Line, kind+owned[0], "is not used: %s", owned[1])
		}
	}
	if find(doc, "etcd.external") != nil {
		if local := take(doc, "etcd.local"); local != nil {
			t.notice(local.Line, kind+"etcd.local", "is not used: there is an external etcd")
		}
	}

	// The API server would not start without this file, which their images put there.
	args := find(doc, "apiServer.extraArgs")
	if policy := flagValue(args, "audit-policy-file"); textOf(policy) == "/etc/kubernetes/audit-policy.yml" {
		removeFlag(args, "audit-policy-file")
		t.notice(policy.Line, kind+"apiServer.extraArgs.audit-policy-file", "is not used: that file came with %s's image; "+
			"the audit log has Slipway's policy, or the one in spec.api.auditPolicy", t.from)
	}
	for _, component := range []string{"apiServer", "controllerManager", "scheduler"} {
		if gates := flagValue(find(doc, component+".extraArgs"), "feature-gates"); gates != nil && t.from == Sealos {
			t.notice(gates.Line, kind+component+".extraArgs.feature-gates", "takes effect, so check that this Kubernetes has the gates; sealos would drop them")
		}
	}
	if names := find(doc, "apiServer.certSANs"); names != nil && t.from == Sealer {
		t.notice(names.Line, kind+"apiServer.certSANs", "these take effect; sealer would drop them")
	}
}

// readSkipPhases notes the add-ons that a file leaves out, as those with Cilium do kube-proxy.
func (t *translator) readSkipPhases(doc *yaml.Node, kind string) {
	phases := find(doc, "skipPhases")
	if phases == nil {
		return
	}
	phases.Content = slices.DeleteFunc(phases.Content, func(phase *yaml.Node) bool {
		addons := map[string][]string{"addon/kube-proxy": {"proxy"}, "addon/coredns": {"dns"}, "addon": {"proxy", "dns"}}[phase.Value]
		for _, addon := range addons {
			t.disabled = append(t.disabled, text(addon, phase.Line))
			t.notice(phase.Line, kind+".skipPhases", "%s becomes %s.disabled of ClusterConfiguration", phase.Value, addon)
		}
		return len(addons) > 0
	})
}

// disableAddons writes what readSkipPhases found into the ClusterConfiguration, which it may add.
func (t *translator) disableAddons(docs []*yaml.Node) []*yaml.Node {
	const kind = "ClusterConfiguration"
	for _, addon := range t.disabled {
		i := slices.IndexFunc(docs, func(doc *yaml.Node) bool { return textOf(find(doc, "kind")) == kind })
		if i < 0 {
			i, docs = len(docs), append(docs, mapping(addon.Line))
			put(docs[i], "apiVersion", text("kubeadm.k8s.io/v1beta4", addon.Line))
			put(docs[i], "kind", text(kind, addon.Line))
		}
		put(docs[i], addon.Value+".disabled", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "true", Line: addon.Line})
	}
	return docs
}

// dropRefused takes out the values that Slipway must own, which a slipway/v1 file may not set.
func (t *translator) dropRefused(doc *yaml.Node) {
	for _, problem := range new(kubeadm.Overrides).Add(doc) {
		cure, why, _ := strings.Cut(problem.Message, ": ")
		_, path, _ := strings.Cut(problem.Path, ".")
		if strings.HasPrefix(cure, "remove it") && removeSetting(doc, path) {
			t.notice(problem.Line, problem.Path, "is not used: %s", why)
		}
	}
}

// removeSetting removes the field or flag at a path, and reports whether it was there.
func removeSetting(doc *yaml.Node, path string) bool {
	if before, flag, isFlag := strings.Cut(path, "xtraArgs."); isFlag {
		return removeFlag(find(doc, before+"xtraArgs"), flag)
	}
	return take(doc, path) != nil
}

func isFlag(name *yaml.Node, flag string) bool {
	return strings.ReplaceAll(textOf(name), "_", "-") == flag
}

// flagValue reads both a mapping of flags and a list of name and value.
func flagValue(args *yaml.Node, flag string) *yaml.Node {
	for name, value := range pairs(args) {
		if isFlag(name, flag) {
			return value
		}
	}
	if args != nil && args.Kind == yaml.SequenceNode {
		for _, arg := range args.Content {
			if isFlag(find(arg, "name"), flag) {
				return find(arg, "value")
			}
		}
	}
	return nil
}

func removeFlag(args *yaml.Node, flag string) bool {
	for name := range pairs(args) {
		if isFlag(name, flag) {
			return removeKey(args, name.Value) != nil
		}
	}
	if args == nil || args.Kind != yaml.SequenceNode {
		return false
	}
	before := len(args.Content)
	args.Content = slices.DeleteFunc(args.Content, func(arg *yaml.Node) bool { return isFlag(find(arg, "name"), flag) })
	return len(args.Content) < before
}
