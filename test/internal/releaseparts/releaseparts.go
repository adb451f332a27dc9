// Package releaseparts gives the released program a folder for `image base --from` that it accepts.
package releaseparts

import (
	"context"
	"fmt"
	"os/exec"
)

const script = `
cp -as "$1" "$2"
cd "$2"
rm versions.yaml bin/kube-network-policies bin/keepalived bin/xtables-nft-multi bin/policy-openssl
grep -v -e ^kube-network-policies: -e ^keepalived: "$1/versions.yaml" >versions.yaml
`

// Link makes the folder to, with links to the parts in from that the release knows.
func Link(ctx context.Context, from, to string) error {
	if output, err := exec.CommandContext(ctx, "sh", "-ec", script, "sh", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("link the parts in %s: %w: %s", from, err, output)
	}
	return nil
}
