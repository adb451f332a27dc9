package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/image/download"
)

func (a *app) imageLoadCommand() *cobra.Command {
	var name, input, publicKey string
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Put the images of an archive in the store",
		Long: `Load reads what "slipway image save", "sealos save" or "docker save" wrote, plain or compressed
with gzip or zstd; - is standard input. It checks all of the archive before any name changes,
and needs no network and no container engine.

An archive that was saved with --since needs its predecessor's images in the store.`,
		Example: `  slipway image load demo.tar
  slipway image load demo.tar --verify cosign.pub
  cat demo.tar.* | slipway image load -`,
		Args: cobra.MaximumNArgs(1),
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) error {
			if input != "" {
				args = append(args, input)
			}
			if len(args) != 1 {
				return invalid(errors.New("name one archive, or - for standard input: slipway image load FILE"))
			}
			if name != "" {
				if _, err := image.NormalizeName(name); err != nil {
					return err
				}
			}
			var key signature.Verifier
			if publicKey != "" {
				var err error
				if key, err = verifyingKey(publicKey); err != nil {
					return err
				}
			}
			images, err := a.loadArchive(cmd, store, args[0], name, key)
			if err != nil {
				return err
			}
			return show(a, images, func(w io.Writer) { writeImages(w, images...) })
		}),
	}
	cmd.Flags().StringVarP(&name, "tag", "t", "", "a `name` for the archive's only image, in place of its own")
	cmd.Flags().StringVarP(&input, "input", "i", "", "the `FILE`, as docker and sealos take it")
	cmd.Flags().StringVar(&publicKey, "verify", "", "refuse the archive unless it was signed for the public key in this `file`")
	return cmd
}

func (a *app) loadArchive(cmd *cobra.Command, store *image.Store, path, name string, key signature.Verifier) ([]image.Summary, error) {
	source, label, counter := a.stdin, "standard input", &download.Counter{}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, invalid(err)
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			return nil, invalid(fmt.Errorf("%s is a folder; name an archive", path))
		}
		source, label, counter.Total = file, path, info.Size()
	} else if isTerminal(source) {
		return nil, invalid(errors.New("standard input is a terminal; pipe an archive in, or name its file"))
	}
	return track(a, "Load", func(work tracker) ([]image.Summary, error) {
		counter.Report = func(done, total int64) { work.bytes("loading "+label, done, total) }
		var images []image.Summary
		var err error
		// A pipe can be read only once, so its blobs wait in the store, without a name, until its end.
		if file, ok := source.(*os.File); ok && key != nil && isRegularFile(file) {
			work.bytes("verifying "+label, 0, 0)
			err = verifyFile(cmd.Context(), file, key)
		}
		if err == nil {
			images, err = loadVerified(cmd.Context(), store, io.TeeReader(source, counter), name, key)
		}
		if err != nil && cmd.Context().Err() == nil {
			// Not wrapped: a bad name in the archive is no mistake on the command line.
			err = refused(fmt.Errorf("%s was not loaded: %s", label, err.Error()))
		}
		return images, err
	})
}

// verifyFile leaves the file's position as it is.
func verifyFile(ctx context.Context, file *os.File, key signature.Verifier) error {
	content, err := archive.Verified(io.NewSectionReader(file, 0, math.MaxInt64), key)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(io.Discard, image.Interruptible(ctx, content))
	return err
}

// loadVerified checks the very bytes that it loads, since a file may change after verifyFile. key may be nil.
func loadVerified(ctx context.Context, store *image.Store, source io.Reader, name string, key signature.Verifier) ([]image.Summary, error) {
	if key != nil {
		content, err := archive.Verified(source, key)
		if err != nil {
			return nil, err
		}
		defer content.Close()
		source = content
	}
	return archive.Load(ctx, store, source, name)
}
