package etcd

import (
	"context"
	_ "embed"
	"strings"

	"github.com/slipway/slipway/internal/node/command"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed keys.sh
var keysScript string

// EncryptionKeys names those that the API server has used for the data on a master's disk. It needs no running etcd.
func EncryptionKeys(ctx context.Context, node infradriver.Node, dataDir string) ([]string, error) {
	output, err := command.Output(ctx, node, infradriver.Script("encryption-keys", keysScript, dataDir))
	return strings.Fields(output), err
}
