package clusterfile

import (
	"net"
	"strconv"
	"strings"

	"github.com/distribution/reference"
)

const (
	defaultRegistryPort = 5001
	registryPortPath    = "spec.clusterRegistry.port"
	externalPath        = "spec.clusterRegistry.external"
)

// validate also gives External one spelling.
func (g *ClusterRegistry) validate(r *report) {
	if g.External == "" {
		if user := portUser(g.Port); user != "" {
			r.add(registryPortPath, "%d is taken by %s; choose another, such as %d", g.Port, user, defaultRegistryPort)
		}
		return
	}
	// The text is never repeated: it may hold a login.
	address, repository, _ := strings.Cut(strings.TrimSuffix(g.External, "/"), "/")
	host, port, ok := parseHostPort(address)
	if ok && repository != "" {
		_, err := reference.WithName("example.com/" + repository)
		ok = err == nil
	}
	switch {
	case !ok:
		r.add(externalPath, "must be host[:port][/path], with the path in lower case and no scheme, login or tag")
	case port == 0 && host != "localhost" && !strings.ContainsAny(host, ".:"):
		r.add(externalPath, "needs a domain or a port after %s, or image names would take it for a user of Docker Hub", quote(host))
	case g.Port != defaultRegistryPort && g.Port != port:
		r.add(registryPortPath, "is for the registry on the masters; remove it, and write the port in external%s", r.seeAlso(externalPath))
	default:
		address = strings.TrimSuffix(net.JoinHostPort(host, strconv.Itoa(int(port))), ":0")
		g.External = strings.TrimSuffix(address+"/"+repository, "/")
	}
}

// portUser names what listens on a port of a master, if anything does.
func portUser(port uint16) string {
	switch {
	case port == defaultSSHPort:
		return "SSH"
	case port == 6443:
		return "the Kubernetes API"
	case port >= 2379 && port <= 2381:
		return "etcd"
	case port >= 10248 && port <= 10259:
		return "Kubernetes' own components"
	case port >= 30000 && port <= 32767:
		return "NodePort services"
	}
	return ""
}
