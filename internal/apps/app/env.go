package app

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/shell"
	"github.com/slipway/slipway/internal/output/mask"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Env is the variables of a command, hook or template. Each field beats those before it.
type Env struct {
	image clusterfile.Env
	// Supplied describes the cluster and the node.
	Supplied clusterfile.Env
	// Given is from the Clusterfile and the command line.
	Given   clusterfile.Env
	Secrets clusterfile.Env
	// Kubeconfig, if it is set, takes the place of admin.conf. It is no input, so templates do not see it.
	Kubeconfig string
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// over adds an image's ENV. Its PATH is a builder's default, which means nothing on a node.
func (e Env) over(entries []string) Env {
	e.image = clusterfile.Env{}
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "PATH" {
			e.image[name] = value
		}
	}
	return e
}

func (e Env) all() clusterfile.Env {
	all := clusterfile.Env{}
	for _, layer := range []clusterfile.Env{e.image, e.Supplied, e.Given, e.Secrets} {
		maps.Copy(all, layer)
	}
	return all
}

// SearchEnv lists the variables for a search of the bundle's files. What that finds is shown, so each secret is an unknown.
func (b *Bundle) SearchEnv() []string {
	all := b.Env.all()
	for name := range b.Env.Secrets {
		all[name] = shell.Unknown
	}
	return all.List()
}

func (e Env) masker() *mask.Masker { return mask.New(slices.Collect(maps.Values(e.Secrets)), 1) }

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.cause }

func (e Env) maskError(err error) error { return maskedError{e.masker().Text(err.Error()), err} }
