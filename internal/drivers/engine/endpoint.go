package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/cli/cli/context/docker"
	"github.com/moby/moby/client"
)

// endpoint is a place where an engine may be.
type endpoint struct {
	docker.Endpoint
	// source is the setting that named the host; it is empty for one of the usual sockets.
	source string
}

// usualHosts lists where engines listen when nothing is configured, the default first.
func usualHosts() []string {
	if runtime.GOOS == "windows" {
		return []string{client.DefaultDockerHost, "npipe:////./pipe/dockerDesktopLinuxEngine", "npipe:////./pipe/podman-machine-default"}
	}
	runDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	home, _ := os.UserHomeDir()
	hosts := []string{client.DefaultDockerHost}
	for _, socket := range []struct{ folder, name string }{
		{runDir, "docker.sock"},
		{home, ".docker/run/docker.sock"},
		{home, ".docker/desktop/docker.sock"},
		{runDir, "podman/podman.sock"},
		{"/run", "podman/podman.sock"},
		{os.Getenv("TMPDIR"), "podman/podman-machine-default-api.sock"},
		{home, ".local/share/containers/podman/machine/podman.sock"},
	} {
		if socket.folder != "" {
			hosts = append(hosts, "unix://"+filepath.Join(socket.folder, socket.name))
		}
	}
	return hosts
}

func socketPath(host string) string {
	_, path, _ := strings.Cut(host, "://")
	return filepath.FromSlash(path)
}

// completeHost fills in what the docker command lets people leave out of an address.
// Docker's opts.ParseHost refuses a socket's bare path, and keeps port 2375 under TLS.
func completeHost(host string, secure bool) string {
	host = strings.TrimSpace(host)
	if !strings.Contains(host, "://") {
		if strings.HasPrefix(host, "/") {
			return "unix://" + host
		}
		host = "tcp://" + host
	}
	if host == "unix://" || host == "npipe://" {
		return client.DefaultDockerHost
	}
	u, err := url.Parse(host)
	if err != nil || u.Scheme != "tcp" {
		return host
	}
	port := "2375"
	if secure {
		port = "2376"
	}
	u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), port))
	return u.String()
}

func (at endpoint) newClient() (*client.Client, error) {
	switch scheme, _, _ := strings.Cut(at.Host, "://"); scheme {
	case "unix", "npipe", "tcp":
		opts, err := at.ClientOpts()
		if err != nil {
			return nil, err
		}
		return client.New(opts...)
	case "ssh":
		helper, err := connhelper.GetConnectionHelper(at.Host)
		if err != nil {
			return nil, err
		}
		// ClientOpts puts WithHost last, which makes the transport speak to the engine as to $HTTP_PROXY.
		direct := &http.Client{Transport: &http.Transport{DialContext: helper.Dialer}, CheckRedirect: client.CheckRedirect}
		return client.New(client.WithAPIVersionFromEnv(), client.WithHost(helper.Host), client.WithHTTPClient(direct))
	default:
		return nil, errors.New("the address must start with unix://, tcp://, ssh:// or npipe://")
	}
}

// unavailable gives the cause on one line and the cure on a second.
func (at endpoint) unavailable(cause error, cure string) error {
	place := at.Host
	if u, err := url.Parse(place); err == nil && u.User != nil {
		place = u.Redacted()
	}
	if at.source != "" {
		place += " (from " + at.source + ")"
	}
	// The request's URL adds nothing, and for some transports is made up.
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	return fmt.Errorf("%w at %s: %.400s\n%s", ErrUnavailable, place, strings.Join(strings.Fields(cause.Error()), " "), cure)
}
