package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/processor"
)

func (a *app) imageBaseCommand() *cobra.Command {
	var from, name string
	cmd := &cobra.Command{
		Use:   "base --from DIR",
		Short: "Make a base image from a folder of programs",
		Long: `Base makes the image that holds Kubernetes, containerd and the system images, and puts it in
the store as kubernetes:VERSION. docs/images.md describes the folder.`,
		Example: "  slipway image base --from ./parts",
		Args:    cobra.NoArgs,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, _ []string) error {
			display := a.display()
			say := func(event processor.Event) {
				event.Time, event.Phase = time.Now(), "Base"
				display.Handle(event)
			}
			say(processor.Event{Kind: processor.EventStarted})
			summary, err := base.FromDir(cmd.Context(), store, from, base.Options{Name: name, Progress: func(step string, done, total int64) {
				say(processor.Event{Kind: processor.EventBytes, Message: step, Done: done, Total: total})
			}})
			if err != nil {
				say(processor.Event{Kind: processor.EventFailed, Message: err.Error()})
				display.Close()
				if cmd.Context().Err() != nil {
					return err
				}
				return refused(err) // the store takes an image whole or not at all
			}
			say(processor.Event{Kind: processor.EventDone})
			display.Close()
			return show(a, summary, func(w io.Writer) { writeImages(w, summary) })
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the `folder` of programs")
	cmd.Flags().StringVarP(&name, "tag", "t", "", "the image's `name` (default kubernetes:VERSION)")
	cobra.CheckErr(cmd.MarkFlagRequired("from"))
	return cmd
}
