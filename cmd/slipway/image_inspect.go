package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/bundle"
)

// inspected is the result of image inspect.
type inspected struct {
	image.Details
	ContainerImages []bundle.ContainerImage `json:"containerImages"`
}

func (a *app) imageInspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "inspect IMAGE",
		Short:             "Show what an image holds",
		Example:           "  slipway image inspect kubernetes:v1.37.2",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: storedImages().first,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) error {
			details, err := store.Inspect(args[0])
			if err != nil {
				return err
			}
			files := &image.Payload{Name: details.Name, Arch: details.Architectures()[0], Files: details.Files}
			carried, err := bundle.Embedded(cmd.Context(), store, files)
			if err != nil {
				return err
			}
			result := inspected{Details: details, ContainerImages: carried}
			return show(a, result, result.write)
		}),
	}
}

func (i inspected) write(w io.Writer) {
	writeImages(w, i.Summary)
	if len(i.Components) > 0 {
		fmt.Fprintln(w, "\nCOMPONENT\tVERSION")
	}
	for _, component := range i.Components {
		fmt.Fprintf(w, "%s\t%s\n", printable(component.Name), printable(component.Version))
	}
	writeImageLines(w, "ENV", i.Env)
	// Docker puts a shell before a command that was written as one line.
	writeImageLines(w, "COMMAND", slices.DeleteFunc(slices.Concat(i.Entrypoint, i.Cmd), func(line string) bool { return line == "/bin/sh" || line == "-c" }))
	writeContainerImages(w, "CONTAINER IMAGE", i.ContainerImages)
	if len(i.Files) > 0 {
		fmt.Fprintln(w, "\nFILE\tMODE\tSIZE")
	}
	for _, file := range i.Files {
		// The container images stand for these.
		if len(i.ContainerImages) == 0 || !strings.HasPrefix(file.Path, "registry/") {
			fmt.Fprintf(w, "%s\t%04o\t%s\n", printable(file.Path), file.Mode.Perm(), humanize.IBytes(uint64(file.Size)))
		}
	}
}

func writeImageLines(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintln(w, "\n"+heading)
	}
	for _, line := range lines {
		fmt.Fprintln(w, printable(line))
	}
}

// printable keeps an image from hiding a command behind control characters.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
