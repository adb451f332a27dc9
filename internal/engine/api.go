// Package engine finds the container engine and makes sure that it has the images that nodes need.
package engine

import (
	"context"
	"errors"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

// The errors of Connect. One that is ErrAbsent is ErrUnavailable too.
var (
	ErrUnavailable = errors.New("no container engine is available")
	ErrAbsent      = errors.New("no container engine is installed")
)

// DefaultNodeImage is built, never pulled.
const DefaultNodeImage = "slipway/node:1"

// Engine is a container engine that has answered.
type Engine struct {
	*client.Client
	Info system.Info
	Host string
}

// ImageOptions says how a missing image may be obtained.
type ImageOptions struct {
	Offline              bool
	PlainHTTP            []string
	MaxParallel          int
	BuildFrom, AptMirror string
	Step                 func(string)
	Bytes                func(label string, done, total int64)
	Log                  func(string)
}

// Connect finds the engine.
func Connect(ctx context.Context) (*Engine, error) { return nil, ErrUnavailable }

// Arch is the engine's architecture.
func (e *Engine) Arch() string { return "" }

// ImageID looks ref up in the engine.
func (e *Engine) ImageID(ctx context.Context, ref string) (id string, found bool, err error) {
	return "", false, errors.ErrUnsupported
}

// EnsureImage makes sure that the engine has ref.
func (e *Engine) EnsureImage(ctx context.Context, ref string, opts ImageOptions) (id string, err error) {
	return "", errors.ErrUnsupported
}

// BuildNodeImage builds the node image under tag.
func (e *Engine) BuildNodeImage(ctx context.Context, tag string, opts ImageOptions) (id string, err error) {
	return "", errors.ErrUnsupported
}

// ProxyEnv lists the proxy variables for a container.
func ProxyEnv(exempt ...string) []string { return nil }
