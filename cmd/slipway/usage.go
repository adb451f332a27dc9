package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// refuseUnknownVerbs is for the commands that only group others. cobra would answer a mistyped verb with help and success.
func refuseUnknownVerbs(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.Runnable() {
			cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
		refuseUnknownVerbs(cmd)
	}
}

// checkEmptyValues keeps a script's unset variable from turning a flag off. Without one of these, a command
// takes another cluster, reaches further, or leaves out a protection or a check.
func checkEmptyValues(cmd *cobra.Command) error {
	for _, name := range []string{"cluster", "file", "node", "role", "namespace", "passphrase-file", "backup", "since", "sign", "verify"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "[]") {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}
