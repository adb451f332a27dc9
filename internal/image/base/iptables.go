package base

import (
	"context"
	"fmt"
	"path"

	"github.com/slipway/slipway/internal/image"
)

// ipTablesFiles lists what a folder must have beside the enforcer of NetworkPolicy, if it has that.
func (f *folder) ipTablesFiles() []string {
	if f.versions.NetworkPolicies == "" {
		return nil
	}
	return append(inDir("lib", ipTablesExtensions()), "bin/"+IPTables)
}

// addIPTables puts the extensions among the tool's libraries, which are all that they need.
func (f *folder) addIPTables(files archive) error {
	for _, name := range ipTablesExtensions() {
		files[path.Join("tools/lib", name)] = f.member("lib/"+name, modeProgram)
	}
	return f.addTool(files, IPTables, "lib")
}

// takeIPTables adds the iptables of an image.
func (f *folder) takeIPTables(ctx context.Context, root *image.Root, files archive) error {
	places := map[string][]string{"bin/" + IPTables: inEach(programDirs(), IPTables)}
	for _, name := range ipTablesExtensions() {
		places["lib/"+name] = inEach(libraryDirs(f.arch), "xtables/"+name)
	}
	for name, among := range places {
		if err := f.extract(ctx, root, name, among); err != nil {
			return fmt.Errorf("take iptables from its image for %s: %w", f.arch, err)
		}
	}
	return f.addIPTables(files)
}
