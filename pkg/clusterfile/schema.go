package clusterfile

import (
	_ "embed"
	"slices"
)

//go:generate go test -run TestTheSchemaIsCurrent . -update

//go:embed schema.json
var schemaJSON []byte

// Schema returns a JSON Schema for one document of a Clusterfile, for editors.
// It covers Cluster, Config and Plugin, and lets kubeadm's kinds through unchecked.
func Schema() ([]byte, error) { return slices.Clone(schemaJSON), nil }
