package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/pkg/infradriver"
)

// finishingNode lets each script of a reset pass, and is cut off in the last.
type finishingNode struct{ *fakeNode }

func (finishingNode) Run(_ context.Context, cmd infradriver.Command) (err error) {
	switch name, _, _ := strings.Cut(cmd.String(), " "); name {
	case "gather-facts":
		_, err = fmt.Fprintln(cmd.Stdout, "end")
	case "reset-finish":
		err = errCutOff
	}
	return err
}

func TestARepeatedResetSparesAFileThatWasPutBack(t *testing.T) {
	const theirs = "/etc/containerd/config.toml"
	node := finishingNode{newNode(t, Spec{})}
	before := Inventory{Format: inventoryFormat, Owner: Owner{"demo", "uid"}, Files: []string{theirs, inventoryPath}, Replaced: []string{theirs}}
	node.put(inventoryPath, 0o600, before.encode())
	if err := Uninstall(t.Context(), node, before, nil, silent{}); err == nil || err.Error() != errCutOff.Error() {
		t.Fatalf("got %v", err)
	}
	after, _, err := ReadInventory(&facts.Facts{Contents: map[string][]byte{inventoryPath: node.files[inventoryPath].content}})
	if err != nil || after.Owner != before.Owner || slices.Contains(after.Files, theirs) {
		t.Errorf("a repeat would go by %+v, %v", after, err)
	}
}
