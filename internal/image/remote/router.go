package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slipway/slipway/internal/image/download"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// router gives each registry its own trust and address, which so reach no other host.
type router struct {
	byHost map[string]*http.Transport
	others *http.Transport
}

func readCA(path string) (string, error) {
	const limit = 4 << 20
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--ca: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return "", fmt.Errorf("--ca: %w", err)
	}
	if len(content) > limit || !x509.NewCertPool().AppendCertsFromPEM(content) {
		return "", fmt.Errorf("--ca: %s is not a file of PEM certificates (-----BEGIN CERTIFICATE-----) of up to %d MiB", path, limit>>20)
	}
	return string(content), nil
}

func newRouter(registries []clusterfile.Registry, ca string) (*router, error) {
	others, err := transportFor(clusterfile.Registry{CA: ca})
	if err != nil {
		return nil, err
	}
	r := &router{byHost: map[string]*http.Transport{}, others: others}
	for _, registry := range registries {
		registry.CA = cmp.Or(registry.CA, ca)
		transport, err := transportFor(registry)
		if err != nil {
			return nil, err
		}
		r.byHost[canonicalHost(registry.Host)] = transport
	}
	return r, nil
}

func transportFor(registry clusterfile.Registry) (*http.Transport, error) {
	transport := download.NewTransport()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: registry.SkipVerify}
	if registry.CA != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(registry.CA)) {
			return nil, fmt.Errorf("the ca of the registry %s holds no PEM certificate", registry.Host)
		}
		transport.TLSClientConfig.RootCAs = roots
	}
	if registry.IP.IsValid() {
		dial := transport.DialContext
		// A proxy would look the name up for itself.
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			return dial(ctx, network, net.JoinHostPort(registry.IP.String(), port))
		}
	}
	return transport, nil
}

func (r *router) RoundTrip(request *http.Request) (*http.Response, error) {
	if redirect := request.Response; redirect != nil && redirect.Request != nil &&
		download.IsLoopback(request.URL.Host) && !download.IsLoopback(redirect.Request.URL.Host) {
		return nil, fmt.Errorf("%s redirects to %s on this machine, which is not followed", redirect.Request.URL.Host, request.URL.Host)
	}
	if transport, ok := r.byHost[canonicalHost(request.URL.Host)]; ok {
		return transport.RoundTrip(request)
	}
	return r.others.RoundTrip(request)
}
