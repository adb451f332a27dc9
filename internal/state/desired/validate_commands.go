package desired

import (
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/apps/shell"
)

// sealosCures has the commands of sealos that reach other nodes, with the way to do each here.
var sealosCures = map[string]string{
	"scp":  "list the files under spec.files, or put them in an image with LABEL slipway.type=patch",
	"exec": "run the command in a pre-init-host hook with a scope, or in the CMD of an image with LABEL slipway.type=patch",
}

// checkCommands finds an image that would fail halfway, for want of sealos on the node.
func checkCommands(bundle *app.Bundle) error {
	source := shell.Source{Commands: bundle.Commands}
	for _, file := range bundle.Files {
		source.Paths = append(source.Paths, file.Path)
	}
	source.Read = func(path string) (string, bool) {
		content, err := bundle.Files[slices.Index(source.Paths, path)].ReadAll(app.MaxScript)
		return string(content), err == nil
	}
	calls, _ := shell.Calls(source)
	for _, call := range calls {
		// A script that looks for the program can do without it.
		if slices.Contains([]string{"command", "which", "type", "hash"}, call.Words[0]) && slices.Contains(call.Words, "sealos") {
			return nil
		}
		verb := slices.IndexFunc(call.Words, func(word string) bool { return sealosCures[word] != "" })
		if call.Words[0] == "sealos" && verb > 0 {
			return fmt.Errorf("image %s calls `sealos %s` (in %s), and the nodes have no sealos: build it again without that call, and %s",
				bundle.Name, call.Words[verb], call.Place, sealosCures[call.Words[verb]])
		}
	}
	return nil
}
