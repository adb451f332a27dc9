// Package download fetches release files and container images. Each is checked
// against its digest, and a transfer that is cut goes on where it stopped.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	defaultPatience = time.Minute
	defaultPause    = time.Second
	connectTimeout  = 30 * time.Second
)

var errStalled = errors.New("the server sent nothing")

// Client makes the requests to one source.
type Client struct {
	Transport http.RoundTripper
	// CheckPlainHTTP returns why a host may not be reached without TLS, or nil.
	CheckPlainHTTP func(host string) error
	// Patience is how long a server may be silent. The default is a minute.
	Patience time.Duration
	// Pause is the wait before the first retry, and doubles. The default is a second.
	Pause time.Duration
}

// NewTransport honours the proxy variables as they are now.
func NewTransport() *http.Transport {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     time.Minute,
		ForceAttemptHTTP2:   true,
	}
}

// IsLoopback takes a host, with or without a port.
func IsLoopback(host string) bool {
	host = (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Guarded is Transport, less the plain HTTP that is not allowed, and with an end to waiting for a silent server.
func (c *Client) Guarded() http.RoundTripper { return guard{c} }

// guard is the transport under every request, redirects and logins included.
type guard struct{ *Client }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	// Left to itself, the registry library would fall back to plain HTTP for any private address.
	if request.URL.Scheme != "https" {
		if err := g.CheckPlainHTTP(request.URL.Host); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, patience: cmp.Or(g.Patience, defaultPatience)}
	body.timer = time.AfterFunc(body.patience, func() { cancel(fmt.Errorf("%w for %s", errStalled, body.patience)) })
	request = request.WithContext(ctx)
	answered := watchUpload(request, body.timer, body.patience)
	response, err := g.Transport.RoundTrip(request)
	answered()
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	body.source, response.Body = response.Body, body
	return response, nil
}

// watchedBody counts only the time spent waiting, so a slow disk is no stall.
type watchedBody struct {
	source   io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	n, err := b.source.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), fmt.Errorf("%w: %w", errCut, err))
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.source.Close()
}
