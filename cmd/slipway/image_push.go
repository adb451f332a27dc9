package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
)

func (a *app) imagePushCommand() *cobra.Command {
	var (
		plainHTTP bool
		caFile    string
	)
	cmd := &cobra.Command{
		Use:   "push IMAGE [DESTINATION]",
		Short: "Send a cluster image to a registry",
		Long: `Push sends an image with all its platforms to DESTINATION, or to where its own name says, with the
logins of "docker login". It sends only what the registry lacks, and the digest stays the same.
A DESTINATION without a tag gets the image's.`,
		Example: `  slipway image push registry.example/team/shop:1.0
  slipway image push shop:1.0 registry.example:5000/shop:1.0 --plain-http`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: storedImages().first,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) error {
			stored, err := store.Stat(args[0])
			if err != nil {
				return err
			}
			destination := args[len(args)-1]
			if strings.LastIndex(destination, ":") <= strings.LastIndex(destination, "/") {
				if !strings.Contains(destination, "/") && strings.Contains(destination, ".") {
					return invalid(fmt.Errorf("%s lacks a repository: write %[1]s/NAME", destination))
				}
				destination += stored.Name[strings.LastIndex(stored.Name, ":"):]
			}
			// Docker Hub takes no push to a name of one word, so this can only be a slip.
			if !strings.Contains(destination, "/") {
				return invalid(fmt.Errorf("%s names no registry and repository: write, for example, slipway image push %s registry.example/team/shop", destination, args[0]))
			}
			registries, err := registryClient(destination, plainHTTP, caFile)
			if err != nil {
				return err
			}
			return a.trackImage("Push", func(work tracker) (image.Summary, error) {
				return registries.Push(cmd.Context(), store, args[0], destination, work.bytes)
			})
		}),
	}
	cmd.Flags().BoolVar(&plainHTTP, "plain-http", false, "allow this registry to be reached without TLS")
	addCAFlag(cmd, &caFile)
	return cmd
}
