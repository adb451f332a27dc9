package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/image/bundle"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// saved is the result of image save.
type saved struct {
	File     string            `json:"file"`
	SHA256   string            `json:"sha256"`
	Size     int64             `json:"size"`
	Images   []bundle.Contents `json:"images"`
	Warnings []string          `json:"warnings"`
}

type saveRequest struct {
	target    target
	to        string
	platforms []string
	offline   bool
	// since and key are paths.
	since, key string
}

func (a *app) imageSaveCommand() *cobra.Command {
	var request saveRequest
	cmd := &cobra.Command{
		Use:   "save {IMAGE... | -f Clusterfile}",
		Short: "Write images, or all that a Clusterfile needs, as one archive",
		Long: `Save writes one archive for "slipway image load", and prints its SHA-256 and what it holds.

With -f that is all that the Clusterfile needs: a missing base is made, a missing application
image is pulled, and container nodes get their node image. It is for linux/amd64 on SSH hosts
and for the engine's own platform on container nodes, unless --platform says otherwise.`,
		Example: `  slipway image save -f Clusterfile
  slipway image save -f Clusterfile --platform linux/arm64 --to /media/usb/demo.tar
  slipway image save kubernetes:v1.37.2 example/shop:1.0 --to shop.tar
  slipway image save example/shop:1.1 --since shop.tar --sign cosign.key`,
		ValidArgsFunction: storedImages().one,
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, names []string) error {
			return a.save(cmd.Context(), store, names, request)
		}),
	}
	request.target.addFlags(cmd)
	flags := cmd.Flags()
	for _, unused := range []string{"ssh-user", "ssh-key", "ssh-port"} {
		_ = flags.MarkHidden(unused) // fails only for an unknown name
	}
	flags.StringVar(&request.to, "to", "", "the archive's `file`, or - for standard output (default: NAME.tar)")
	flags.StringSliceVar(&request.platforms, "platform", nil, "a `list` such as linux/amd64,linux/arm64 (default without -f: all that each image has)")
	flags.BoolVar(&request.offline, "offline", false, "with -f, fetch nothing: refuse if something is missing")
	flags.StringVar(&request.since, "since", "", "an earlier archive's `file`: leave out the layers that it has or builds on")
	flags.StringVar(&request.key, "sign", "", "sign the archive with the private key in this `file`; "+passwordVariable+" has its password")
	flags.VarP(formatOrPath{format: &a.output, path: &request.to}, "output", "o", "`format` of the result, text or json; anything else is taken as --to")
	return cmd
}

// formatOrPath stands in for the global --output, which for docker and sealos names the archive.
type formatOrPath struct{ format, path *string }

func (o formatOrPath) Type() string   { return "string" }
func (o formatOrPath) String() string { return "" }

func (o formatOrPath) Set(value string) error {
	switch {
	case value == "text" || value == "json":
		*o.format = value
	case *o.path != "" && *o.path != value:
		return fmt.Errorf("it is text or json, and the archive is already named %s", *o.path)
	default:
		*o.path = value
	}
	return nil
}

func (a *app) save(ctx context.Context, store *image.Store, names []string, request saveRequest) error {
	if (len(names) == 0) == (request.target.file == "") {
		return invalid(errors.New("name either images or a Clusterfile: slipway image save IMAGE... or slipway image save -f Clusterfile; --to names the archive"))
	}
	archs, err := linuxArchitectures(request.platforms)
	if err != nil {
		return err
	}
	unnamed := request.to == ""
	var file *clusterfile.Clusterfile
	var items []bundle.Item
	for _, name := range names {
		summary, err := store.Stat(name)
		if err != nil {
			return err
		}
		items = append(items, bundle.Item{Name: name, Archs: archs})
		request.to = cmp.Or(request.to, strings.ReplaceAll(path.Base(summary.Name), ":", "-")+".tar")
	}
	if request.target.file != "" {
		if file, err = request.target.load(a); err != nil {
			return err
		}
		request.to = cmp.Or(request.to, file.Metadata.Name+".tar")
	}
	out, err := a.openArchive(request)
	if err != nil {
		return invalid(err)
	}
	defer out.Close()

	var how archive.WriteOptions
	if request.key != "" {
		if how.Key, err = a.signingKey(ctx, request.key); err != nil {
			return err
		}
	}

	warnings := []string{}
	result, err := track(a, "Save", func(work tracker) (saved, error) {
		if request.since != "" {
			work.bytes("reading "+request.since, 0, 0)
			if how.Since, err = readPredecessor(ctx, request.since); err != nil {
				return saved{}, err
			}
		}
		opts := bundle.Options{Archs: archs, CacheDir: home.Find("").Cache(), Offline: request.offline, Progress: work.bytes, Log: work.log}
		opts.Warn = func(message string) {
			warnings = append(warnings, message)
			work.warn(message)
		}
		if file != nil {
			if opts.DefaultBase, err = baseFor(file.Metadata.Name); err != nil {
				return saved{}, err
			}
			if items, err = bundle.Gather(ctx, store, file, opts); errors.Is(err, engine.ErrUnavailable) {
				return saved{}, refused(err)
			} else if errors.Is(err, bundle.ErrNotOneBase) {
				return saved{}, invalid(err)
			} else if err != nil {
				return saved{}, err
			}
		} else if err := bundle.Check(ctx, store, items, opts); err != nil {
			return saved{}, err
		}
		return writeArchive(ctx, store, items, out, how, work)
	})
	if err != nil {
		return err
	}
	result.Warnings = warnings
	if unnamed && a.output != "json" && isRegularFile(a.stdout) {
		a.tell("notice: the archive is %s, and standard output has only the report; --to - writes the archive there", request.to)
	}
	if result.File = request.to; request.to == "-" {
		table := tabwriter.NewWriter(a.stderr, 0, 0, 3, ' ', 0)
		result.write(table)
		return table.Flush()
	}
	return show(a, result, result.write)
}

// destination is a file, or standard output.
type destination interface {
	Commit(witness io.Writer, fill func(io.Writer) error) error
	Close()
}

type stream struct{ io.Writer }

func (s stream) Close() {}

func (s stream) Commit(witness io.Writer, fill func(io.Writer) error) error {
	return fill(io.MultiWriter(s.Writer, witness))
}

func (a *app) openArchive(request saveRequest) (destination, error) {
	if request.to == "-" {
		if a.output == "json" || isTerminal(a.stdout) {
			return nil, errors.New("--to - needs standard output for the archive alone: pipe it on, and leave out -o json")
		}
		return stream{a.stdout}, nil
	}
	for what, input := range map[string]string{"the Clusterfile": request.target.file, "the archive that this one builds on": request.since, "the key": request.key} {
		if isSameFile(input, request.to) {
			return nil, fmt.Errorf("%s is %s; name another file for the archive with --to", request.to, what)
		}
	}
	return archive.Create(request.to)
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, err := os.Stat(b)
	return errFirst == nil && err == nil && os.SameFile(first, second)
}

func readPredecessor(ctx context.Context, path string) (*archive.Predecessor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, invalid(fmt.Errorf("--since: %w", err))
	}
	defer file.Close()
	earlier, err := archive.ReadPredecessor(ctx, file, filepath.Base(path))
	if err != nil && ctx.Err() == nil {
		err = refused(fmt.Errorf("--since %s: %w", path, err))
	}
	return earlier, err
}

func writeArchive(ctx context.Context, store *image.Store, items []bundle.Item, out destination, how archive.WriteOptions, work tracker) (saved, error) {
	r, err := store.NewReader()
	if err != nil {
		return saved{}, err
	}
	defer r.Close()
	var result saved
	var images []image.Named
	for _, item := range items {
		img, err := r.Image(item.Name, item.Archs)
		if err != nil {
			return saved{}, err
		}
		if slices.ContainsFunc(images, func(other image.Named) bool { return other.Name == img.Name }) {
			continue
		}
		work.bytes("reading "+img.Name, 0, 0)
		contents, err := bundle.Describe(ctx, store, img.Summary())
		if err != nil {
			return saved{}, err
		}
		images, result.Images = append(images, img), append(result.Images, contents)
	}
	digester := image.NewDigester()
	how.Progress = func(done, total int64) { work.bytes("writing the archive", done, total) }
	err = out.Commit(digester, func(w io.Writer) error { return archive.Write(ctx, w, r, images, how) })
	result.SHA256, result.Size = digester.Digest().Hex, digester.Size()
	return result, err
}

func (s saved) write(w io.Writer) {
	var summaries []image.Summary
	for _, each := range s.Images {
		summaries = append(summaries, each.Summary)
	}
	writeImages(w, summaries...)
	for _, each := range s.Images {
		writeContainerImages(w, "CONTAINER IMAGE IN "+each.Name, each.ContainerImages)
	}
	// The last line is as sha256sum prints it.
	fmt.Fprintf(w, "\nSaved %s. SHA-256:\n%s  %s\n", humanize.IBytes(uint64(s.Size)), s.SHA256, s.File)
}
