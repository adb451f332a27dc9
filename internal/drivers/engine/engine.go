// Package engine finds the container engine and makes sure that it has the images that nodes need.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/sockerr"
	"github.com/slipway/slipway/internal/image/download"
)

// connectTimeout leaves room for an engine that its socket has to start first.
const connectTimeout = 15 * time.Second

var (
	// ErrUnavailable is wrapped by every error of Connect, unless its context ended.
	ErrUnavailable = errors.New("no container engine")
	// ErrAbsent is the ErrUnavailable of a machine with no sign of an engine:
	// none is configured, and none of the usual sockets exists.
	ErrAbsent = fmt.Errorf("%w found", ErrUnavailable)
)

// Engine is a Docker or Podman engine that has answered.
type Engine struct {
	*client.Client
	// Info is what the engine said of itself on connecting.
	Info system.Info
	// Host is the engine's address, in the form of DOCKER_HOST.
	Host string

	// registries carries the requests of a pull.
	registries http.RoundTripper
}

// Connect finds the engine as the docker command does. If none is configured,
// it also tries the sockets of rootless Docker, Docker Desktop and Podman.
func Connect(ctx context.Context) (*Engine, error) { return connect(ctx, usualHosts()) }

func connect(ctx context.Context, usual []string) (*Engine, error) {
	chosen, configured, err := configuredEndpoint()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if configured {
		return open(ctx, chosen)
	}

	var firstErr error
	for _, host := range usual {
		if _, err := os.Stat(socketPath(host)); err != nil {
			continue
		}
		var at endpoint
		at.Host = host
		e, err := open(ctx, at)
		if !errors.Is(err, ErrUnavailable) {
			return e, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if firstErr != nil {
		return nil, firstErr
	}
	return nil, fmt.Errorf("%w at %s or at the usual rootless, Docker Desktop and Podman sockets\ninstall and start Docker or Podman, or set DOCKER_HOST",
		ErrAbsent, socketPath(usual[0]))
}

func open(ctx context.Context, at endpoint) (*Engine, error) {
	c, err := at.newClient()
	if err != nil {
		return nil, at.unavailable(err, "correct its address or settings")
	}
	info, err := greet(ctx, c, at.Host)
	if err == nil && info.OSType != "windows" {
		return &Engine{Client: c, Info: info, Host: at.Host, registries: download.NewTransport()}, nil
	}
	_ = c.Close()

	const start = "start Docker or Podman, or point DOCKER_HOST at an engine that is running"
	switch {
	case err == nil:
		return nil, at.unavailable(errors.New("it runs Windows containers"), "switch it to Linux containers")
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, fs.ErrPermission):
		return nil, at.unavailable(fs.ErrPermission, "join the socket's group (sudo usermod -aG docker $USER) and log in again, or use sudo")
	case errors.Is(err, fs.ErrNotExist):
		return nil, at.unavailable(errors.New("there is no such socket"), start)
	case sockerr.Refused(err):
		return nil, at.unavailable(errors.New("nothing listens there"), start)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, at.unavailable(fmt.Errorf("no answer in %s", connectTimeout), start)
	default:
		return nil, at.unavailable(err, "see that `docker info` works with the same settings")
	}
}

func greet(ctx context.Context, c *client.Client, host string) (system.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// The client does not pass on why a socket failed, and the cure depends on it.
	if strings.HasPrefix(host, "unix://") {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socketPath(host))
		if err != nil {
			return system.Info{}, err
		}
		_ = conn.Close()
	}
	if _, err := c.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		return system.Info{}, err
	}
	result, err := c.Info(ctx, client.InfoOptions{})
	return result.Info, err
}

// Arch is the engine's architecture as images name it, such as amd64 or arm64.
func (e *Engine) Arch() string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[e.Info.Architecture], e.Info.Architecture)
}
