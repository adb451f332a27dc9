package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker.
var version string

type buildInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print Slipway's version",
		Example: "  slipway version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			info := buildInfo{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if built, ok := debug.ReadBuildInfo(); ok {
				info.Version = cmp.Or(version, built.Main.Version)
			}
			return show(a, info, func(w io.Writer) { fmt.Fprintf(w, "slipway %s (%s, %s)\n", info.Version, info.Go, info.Platform) })
		},
	}
}
