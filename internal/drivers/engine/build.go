package engine

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/moby/moby/api/types/build"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/image/download"
)

const defaultBuildFrom = "debian:bookworm-slim"

//go:embed node.Dockerfile
var nodeDockerfile string

// BuildNodeImage builds the node image, names it tag and returns its ID.
func (e *Engine) BuildNodeImage(ctx context.Context, tag string, opts ImageOptions) (id string, err error) {
	if opts.Offline {
		return "", offlineError(tag)
	}
	if err := e.buildNodeImage(ctx, tag, opts); err != nil {
		return "", fmt.Errorf("build %s: %w", tag, err)
	}
	return e.madeImageID(ctx, tag)
}

func (e *Engine) buildNodeImage(ctx context.Context, tag string, opts ImageOptions) error {
	if err := checkMirror(opts.AptMirror); err != nil {
		return err
	}
	from := cmp.Or(opts.BuildFrom, defaultBuildFrom)
	if name, err := parseImageName(from); err == nil && name.short() == DefaultNodeImage {
		return fmt.Errorf("it cannot be built from %s; name a Debian image such as %s", from, defaultBuildFrom)
	}
	base, err := e.EnsureImage(ctx, from, opts)
	if err != nil {
		return err
	}

	var source bytes.Buffer
	files := tar.NewWriter(&source)
	if err := errors.Join(addFile(files, "Dockerfile", strings.NewReader(nodeDockerfile)), files.Close()); err != nil {
		return err
	}
	opts.step("building " + tag)
	result, err := e.ImageBuild(ctx, &source, buildOptions(tag, base, opts.AptMirror))
	if err != nil {
		return err
	}
	defer func() { _ = result.Body.Close() }()
	if err := follow(result.Body, opts.Log); err != nil {
		return fmt.Errorf("%w\nthe build needs a Debian mirror: check the network and the proxy variables, or set aptMirror in the Clusterfile", err)
	}
	return nil
}

func buildOptions(tag, base, mirror string) client.ImageBuildOptions {
	options := client.ImageBuildOptions{
		Tags:      []string{tag},
		BuildArgs: map[string]*string{"BASE": &base, "APT_MIRROR": &mirror},
		// BuildKit would need a session beside the request, and Podman has none.
		Version:     build.BuilderV1,
		Remove:      true,
		ForceRemove: true,
	}
	// Engines know these arguments without an ARG, and keep them out of the image's history.
	for _, variable := range ProxyEnv() {
		name, value, _ := strings.Cut(variable, "=")
		options.BuildArgs[name] = &value
	}
	// In a network of its own, the build would not reach a mirror or proxy on the loopback interface.
	for _, name := range []string{"APT_MIRROR", "http_proxy", "https_proxy"} {
		if value := options.BuildArgs[name]; value != nil {
			if u, err := url.Parse(*value); err == nil && download.IsLoopback(u.Host) {
				options.NetworkMode = "host"
			}
		}
	}
	return options
}

// checkMirror keeps the URL out of its errors, since it may hold a password.
func checkMirror(mirror string) error {
	if mirror == "" {
		return nil
	}
	u, err := url.Parse(mirror)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" ||
		strings.ContainsFunc(mirror, func(r rune) bool { return unicode.IsSpace(r) || r == '#' }):
		return errors.New("aptMirror must be one URL, like http://mirror.example/debian")
	case u.User != nil:
		return errors.New("aptMirror holds a login, which would stay in the image; use a mirror or a proxy that needs none in that URL")
	default:
		return nil
	}
}
