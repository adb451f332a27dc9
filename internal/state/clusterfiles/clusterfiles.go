// Package clusterfiles has what Slipway itself does with a Clusterfile, beyond loading it.
package clusterfiles

import (
	"github.com/slipway/slipway/internal/insider"
	"github.com/slipway/slipway/pkg/clusterfile"
)

var hidden = clusterfile.Internal(insider.Key{})

// What the command line and the record need of a Clusterfile.
var (
	ParseEnv       = hidden.ParseEnv
	ExpandRange    = hidden.ExpandRange
	OverrideEnv    = hidden.OverrideEnv
	Commented      = hidden.Commented
	HasPasswords   = hidden.HasPasswords
	HasProxyLogins = hidden.HasProxyLogins
	Kubeadm        = hidden.Kubeadm
	Revision       = hidden.Revision
	HostAt         = hidden.HostAt
	CompletedBy    = hidden.CompletedBy
	Grown          = hidden.Grown
	With           = hidden.With
	Without        = hidden.Without
)
