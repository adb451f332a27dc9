package clusterfile

import (
	_ "crypto/sha256" // references accept only digests whose hash is linked in
	"net/url"
	"strings"
	"unicode"

	"github.com/distribution/reference"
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
	c.Spec.Engine.validate(r)
	c.validateHosts(c.Spec.validateNetwork(r), r)
}

func validateImages(images []string, r *report) {
	if len(images) == 0 {
		r.add("spec.image", "needs at least a base image, such as %s", DefaultImage)
	}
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
	name, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		r.add(path, "%s is not an image reference; write [registry/]name[:tag][@digest], with the name in lower case", quote(image))
		return "", false
	}
	return reference.TagNameOnly(name).String(), true
}

func (s SSH) validate(path string, r *report) {
	odd := func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) || c == ':' }
	if strings.HasPrefix(s.User, "-") || strings.ContainsFunc(s.User, odd) {
		r.add(path+".user", "is not a login name: it must not have a space or colon, or start with a dash")
	}
	if s.PasswdEnv != "" && !variableName.MatchString(s.PasswdEnv) {
		r.add(path+".passwdEnv", "must be the name of a variable, without $")
	}
	const one = "give only one of passwd, passwdEnv and passwdFile"
	if s.PasswdFile != "" && s.Passwd+s.PasswdEnv != "" {
		r.add(path+".passwdFile", one)
	} else if s.PasswdEnv != "" && s.Passwd != "" {
		r.add(path+".passwdEnv", one)
	}
}

func (a API) validate(r *report) {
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
	if mirror := e.Build.AptMirror; mirror != "" {
		const path = "spec.engine.build.aptMirror"
		u, err := url.Parse(mirror)
		switch {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsFunc(mirror, unicode.IsSpace):
			r.add(path, "must be a URL that starts with http:// or https://")
		case u.User != nil:
			r.add(path, "must not hold a login, which would stay in the node image")
		}
	}
}
