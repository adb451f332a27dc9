package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Completion reads local files only, so that a dead engine or host never holds a shell up. It has
// nowhere to report an error, and offers less instead.

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: `Completion prints a script that completes commands, flags and the names of clusters, nodes and
images. Put the example for your shell in its start-up file; bash needs the package
bash-completion, and zsh needs compinit.

The names come from local files: the image store, and the clusters as this machine last applied them.`,
		Example:   "  source <(slipway completion bash)\n  source <(slipway completion zsh)\n  slipway completion fish | source",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			default:
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
		},
	}
}

// words lists what may come next on a command line.
type words func(cmd *cobra.Command) []string

func fixed(choices ...string) words { return func(*cobra.Command) []string { return choices } }

// one completes a single word that is not among the arguments yet.
func (w words) one(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return offer(w(cmd), args, "", typed), cobra.ShellCompDirectiveNoFileComp
}

// first completes a command's first argument, and no other.
func (w words) first(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return w.one(cmd, args, typed)
}

// list completes the last of several words that are joined by commas.
func (w words) list(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	head := typed[:strings.LastIndex(typed, ",")+1]
	return offer(w(cmd), strings.Split(head, ","), head, typed), cobra.ShellCompDirectiveNoFileComp
}

func offer(choices, taken []string, head, typed string) (offered []string) {
	for _, choice := range choices {
		if strings.HasPrefix(head+choice, typed) && !slices.Contains(taken, choice) {
			offered = append(offered, head+choice)
		}
	}
	return offered
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// addCompletions covers the flags that mean the same on every command.
func addCompletions(cmd *cobra.Command) {
	for flag, complete := range map[string]cobra.CompletionFunc{
		"cluster":    words(func(*cobra.Command) []string { return localClusters() }).one,
		"image":      storedImages().one,
		"skip-check": fixed(clusterfile.Checks()...).list,
		"platform":   fixed("linux/amd64", "linux/arm64").list,
	} {
		if cmd.Flags().Lookup(flag) != nil {
			completeFlag(cmd, flag, complete)
		}
	}
	// A command without arguments must not get the shell's default, file names.
	if cmd.ValidArgsFunction == nil && cmd.Args != nil && cmd.Args(cmd, nil) == nil && cmd.Args(cmd, []string{"file"}) != nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

// storedImages offers the store's images of these types, or all.
func storedImages(types ...image.Type) words {
	return func(*cobra.Command) (names []string) {
		store, err := image.Open(home.Find("").Images())
		if err != nil {
			return nil
		}
		images, _ := store.List()
		for _, each := range images {
			if len(types) == 0 || slices.Contains(types, each.Type) {
				names = append(names, each.Name)
			}
		}
		return names
	}
}

// nodeNames offers the nodes of the cluster that the flags choose, if keep agrees.
func (t *target) nodeNames(a *app, keep func(localNode) bool) words {
	return func(*cobra.Command) (names []string) {
		for _, node := range t.localNodes(a) {
			if keep(node) {
				names = append(names, node.Name)
			}
		}
		return names
	}
}
