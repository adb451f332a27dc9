package dialect

import (
	"net"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (t *translator) readCluster(doc *yaml.Node) {
	t.notice(doc.Line, "", "this is a %s Clusterfile; `slipway gen -f` converts it to %s", t.from, nativeVersion)
	name, spec := t.openDocument(doc, "")
	t.cluster, t.spec = document("Cluster", t.clusterName(name), doc.Line), mapping(spec.line)
	put(t.cluster, "spec", t.spec)

	t.readImages(spec)
	env, variables := t.readEnv(spec)
	t.env = variables
	put(t.spec, "env", env)
	// Without a user, Slipway would ask ~/.ssh/config.
	ssh := t.readSSH(spec.object("ssh"))
	if find(ssh, "user") == nil {
		put(ssh, "user", text("root", spec.line))
	}
	put(t.spec, "ssh", ssh)
	for _, group := range spec.objects("hosts") {
		t.readGroup(group)
	}

	if t.from == Sealos {
		t.readCommand(spec)
		t.adoptSealosEnv()
		t.notice(doc.Line, "", "where the file is silent, Slipway's defaults hold: kube-proxy's mode suits the kernel (not always ipvs), "+
			"and certificates last five years (not 100; see spec.pki.validity)")
	} else {
		t.readSealerSpec(spec)
		t.adoptSealerEnv()
	}
	spec.close()
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

func (t *translator) clusterName(name *yaml.Node) *yaml.Node {
	ours := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(textOf(name)))
	if !plainName.MatchString(textOf(name)) || ours == name.Value {
		return name
	}
	t.notice(name.Line, "metadata.name", "becomes %.80q, as a cluster's name has only lower-case letters, digits and dashes", ours)
	return text(ours, name.Line)
}

// readSSH reads the login of the cluster or of a group.
func (t *translator) readSSH(ssh *object) *yaml.Node {
	ours := mapping(ssh.line)
	for _, key := range []string{"user", "passwd", "pk", "pkData", "pkPasswd"} {
		put(ours, key, ssh.scalar(key))
	}
	put(ours, "port", ssh.port("port"))
	ssh.skip("pkName", "nor does %s use it", t.from)

	if pk := textOf(find(ours, "pk")); pk != "" && !filepath.IsAbs(pk) && !strings.ContainsAny(pk[:1], "/~$") {
		t.notice(find(ours, "pk").Line, ssh.at("pk"), "a relative path starts at the Clusterfile, not at the working directory")
	}
	if encrypted := ssh.scalar("encrypted"); isTrue(encrypted) && find(ours, "passwd") != nil {
		t.refuse(encrypted.Line, ssh.at("encrypted"), "only sealer can decrypt this password; remove this field, and put the plain password in passwd or use a key")
	}
	ssh.close()
	return ours
}

func (t *translator) readCommand(spec *object) {
	lines := spec.scalars("command")
	if len(lines) == 0 {
		return
	}
	for _, image := range find(t.spec, "image").Content {
		if image.Value != t.base {
			t.notice(lines[0].Line, "spec.command", "replaces the CMD of the first application image, %.200s; sealos counts the Kubernetes image too", image.Value)
			put(t.spec, "command", list(lines[0].Line, lines...))
			return
		}
	}
	t.notice(lines[0].Line, "spec.command", "runs as a pre-guest hook on every host, as there is no application image")
	t.hooks = append(t.hooks, hook{name: "command", actions: []string{"pre-guest"}, scope: everyHost(), data: script(lines)})
}

// readSealerSpec reads the fields that sealos lacks.
func (t *translator) readSealerSpec(spec *object) {
	t.readLegacy(spec)
	if lines := spec.scalars("cmd"); len(lines) > 0 {
		t.launch = script(lines)
	}
	spec.skip("cmd_args", "nor does sealer use it any more; use env")
	spec.skip("appNames", whyNoApps)
	spec.skip("dataRoot", "Slipway's own folders are fixed; spec.containerRuntime.dataRoot of %s moves images and containers", nativeVersion)

	aliases := list(spec.line)
	for _, alias := range spec.objects("hostAliases") {
		ours := mapping(alias.line)
		put(ours, "ip", alias.get("ip"))
		put(ours, "hostnames", alias.get("hostnames"))
		alias.close()
		aliases.Content = append(aliases.Content, ours)
	}
	if len(aliases.Content) > 0 {
		put(t.spec, "hostAliases", aliases)
	}

	runtime := spec.object("containerRuntime")
	kind := runtime.scalar("type")
	put(t.spec, "containerRuntime.type", kind)
	if textOf(kind) == "docker" {
		t.notice(kind.Line, runtime.at("type"), "Docker Engine and cri-dockerd must come with the images in spec.image; remove this to use containerd")
	}
	runtime.close()
	t.readRegistry(spec.object("registry"))
}

const whyOwnRegistry = "Slipway's registry runs on every master, read-only and with TLS, and pods pull from it under the images' original names"

func (t *translator) readRegistry(registry *object) {
	local, external := registry.object("localRegistry"), registry.object("externalRegistry")
	registry.close()
	put(t.spec, "clusterRegistry.port", local.port("port"))
	for _, key := range []string{"domain", "username", "password", "ha", "insecure", "cert"} {
		local.skip(key, whyOwnRegistry)
	}
	local.close()
	if external.node == nil {
		return
	}

	host := external.scalar("domain")
	if host == nil {
		t.refuse(external.line, external.at("domain"), "is required")
		return
	}
	if port := external.port("port"); port != nil {
		host = text(net.JoinHostPort(host.Value, port.Value), host.Line)
	}
	if port := take(t.spec, "clusterRegistry.port"); port != nil {
		t.notice(port.Line, local.at("port"), "is not used: there is an external registry")
	}
	put(t.spec, "clusterRegistry.external", host)
	login := mapping(external.line)
	put(login, "username", external.scalar("username"))
	put(login, "password", external.scalar("password"))
	if len(login.Content) > 0 {
		put(login, "host", host)
		put(t.spec, "registries", list(external.line, login))
	}
	external.close()
}
