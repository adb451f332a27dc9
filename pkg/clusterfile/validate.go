package clusterfile

import (
	"cmp"
	_ "crypto/sha256" // references accept only digests whose hash is linked in
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/distribution/reference"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func (c *Clusterfile) validate(r *report) {
	if name := c.Metadata.Name; name == "" {
		r.add("metadata.name", "is required")
	} else if !isDNSLabel(name) || len(name) > maxClusterName {
		r.add("metadata.name", "the cluster name %s must be at most %d lower-case letters, digits and dashes, with no dash at either end", quote(name), maxClusterName)
	}
	validateImages(c.Spec.Image, r)
	c.Spec.SSH.validate("spec.ssh", r)
	c.Spec.API.validate(r)
	c.Spec.validateHardening(r)
	c.Spec.Backup.validate(r)
	c.Spec.Engine.validate(r)
	c.Spec.validateSystem(r)
	c.Spec.ContainerRuntime.validate(r)
	validateRegistries(c.Spec.Registries, r)
	reserved := c.Spec.validateNetwork(r)
	c.validateHosts(reserved, r)
	c.validateAddons(reserved, r)
	c.validateApplications(r)
}

func storageNames() []string { return []string{string(StorageLocal), string(StorageNone)} }

// validateApplications checks what the file adds to a bare cluster.
func (c *Clusterfile) validateApplications(r *report) {
	c.Spec.validateSecrets(r)
	c.Spec.ClusterRegistry.validate(r)
	validateChoice(c.Spec.Storage, "storage", storageNames(), "spec.storage", r)
	for i, line := range c.Spec.Command {
		if strings.TrimSpace(line) == "" {
			r.add(item("spec.command", i), "is empty; fill it in or remove it")
		}
	}
	nodeNames := c.nodeNames()
	for i := range c.Spec.Files {
		c.Spec.Files[i].validate(nodeNames, item("spec.files", i), r)
	}
	configNames, pluginNames := map[string]string{}, map[string]string{}
	for i := range c.Configs {
		c.Configs[i].Metadata.validate(configNames, configPath(i), r)
		c.Configs[i].Spec.validate(c.Spec.Image, c.Spec.Addons, configPath(i)+".spec", r)
	}
	for i := range c.Plugins {
		c.Plugins[i].Metadata.validate(pluginNames, pluginPath(i), r)
		c.Plugins[i].Spec.validate(nodeNames, pluginPath(i)+".spec", r)
	}
}

func validateImages(images []string, r *report) {
	seen := map[string]bool{}
	for i, image := range images {
		name, ok := validateImage(image, item("spec.image", i), r)
		if ok && seen[name] {
			r.add(item("spec.image", i), "%s is listed twice", image)
		}
		seen[name] = true
	}
}

// validateImage returns the full spelling of a valid reference.
func validateImage(image, path string, r *report) (string, bool) {
	name, err := fullImageName(image)
	if err != nil {
		r.add(path, "%s is not an image reference; write [registry/]name[:tag][@digest], with the name in lower case", quote(image))
		return "", false
	}
	return name, true
}

func fullImageName(image string) (string, error) {
	name, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", err
	}
	return reference.TagNameOnly(name).String(), nil
}

// validate also gives the endpoint its port and one spelling.
func (a *API) validate(r *report) {
	if a.Endpoint != "" {
		host, port, ok := parseHostPort(a.Endpoint)
		switch {
		case !ok:
			r.add(endpointPath, "must be a host or host:port, with no scheme or path")
		case a.VIP.IsValid():
			r.add(endpointPath, "an outside balancer takes the place of the VIP; remove this or %s%s", vipPath, r.seeAlso(vipPath))
		default:
			a.Endpoint = net.JoinHostPort(host, strconv.Itoa(int(cmp.Or(port, pki.APIPort))))
		}
	}
	if a.ListenAddress.IsMulticast() {
		r.add("spec.api.listenAddress", "%s cannot be the address of a host", a.ListenAddress)
	}
	for i, name := range a.CertSANs {
		if domain, wildcard := strings.CutPrefix(name, "*."); !isHost(name) && (!wildcard || !isDNSName(domain)) {
			r.add(item("spec.api.certSANs", i), "%s is not an IP address or a DNS name; leave out any scheme or port", quote(name))
		}
	}
}

func (e Engine) validate(r *report) {
	if e.MaxParallelDownloads < 1 {
		r.add("spec.engine.maxParallelDownloads", "must be at least 1")
	}
	for i, registry := range e.PlainHTTP {
		if host, _, err := splitPort(registry); err != nil || !isHost(host) {
			r.add(item("spec.engine.plainHTTP", i), "must be a host or host:port, with no scheme or path")
		}
	}
	if e.Build.From != "" {
		validateImage(e.Build.From, "spec.engine.build.from", r)
	}
	if e.Build.AptMirror != "" {
		validateURL(e.Build.AptMirror, "spec.engine.build.aptMirror", "which would stay in the node image", r)
	}
}

// validateURL never repeats the text, which may hold a password.
func validateURL(text, path, whyNoLogin string, r *report) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsFunc(text, unicode.IsSpace):
		r.add(path, "must be a URL that starts with http:// or https://")
	case u.User != nil:
		r.add(path, "must not hold a login, %s", whyNoLogin)
	}
}
