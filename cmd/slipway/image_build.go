package main

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/image/build"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func (a *app) imageBuildCommand() *cobra.Command {
	var (
		opts                                            build.Options
		names, platforms, buildArgs, plainHTTP, mirrors []string
		caFile                                          string
	)
	cmd := &cobra.Command{
		Use:   "build -t NAME [CONTEXT]",
		Short: "Build an application or patch image from a Kubefile",
		Long: `Build follows the Kubefile in the folder CONTEXT (default: this one), and puts the image in the
store. It embeds the container images that its commands, manifests/, charts/ and images/shim/ name,
so that a cluster needs no registry. docs/building.md describes the Kubefile and the search.`,
		Example: `  slipway image build -t example/shop:1.0
  slipway image build -t example/shop:1.0 --platform linux/amd64,linux/arm64 --build-arg VERSION=1.0 ./shop
  slipway image build -t example/shop:1.0 --mirror docker.io=https://mirror.example`,
		Args: cobra.MaximumNArgs(1),
		RunE: withStore(func(cmd *cobra.Command, store *image.Store, args []string) error {
			if len(names) == 0 {
				return invalid(errors.New("the image needs a name: add, for example, -t example/shop:1.0"))
			}
			opts.Name, opts.Aliases = names[0], names[1:]
			opts.Context, opts.CacheDir = append(args, ".")[0], home.Find("").Cache()
			for _, platform := range platforms {
				opts.Architectures = append(opts.Architectures, architectureOf(platform))
			}
			newest, err := base.Default(home.Find("").Images())
			if err != nil {
				return err
			} else if opts.KubeVersion == "" {
				opts.KubeVersion, _ = base.UpstreamVersion(newest)
			}
			if opts.Args, err = parseBuildArgs(buildArgs); err != nil {
				return invalid(err)
			}
			registries, err := parseMirrors(mirrors)
			if err != nil {
				return invalid(err)
			}
			if opts.Registries, err = remote.New(remote.Options{Registries: registries, MirrorsOnly: true, PlainHTTP: plainHTTP, CAFile: caFile}); err != nil {
				return invalid(err)
			}
			return a.buildImage(cmd, store, opts)
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&names, "tag", "t", nil, "the image's `name`, which replaces any image of that name; may be repeated")
	flags.StringVar(&opts.KubeVersion, "kube-version", "", "the `version` of Kubernetes that charts are rendered for, in the search for images (default: that of the newest base in the store, else "+scan.DefaultKubeVersion()+")")
	addCAFlag(cmd, &caFile)
	flags.StringVarP(&opts.Kubefile, "file", "f", "", "the `path` of the Kubefile (default: Kubefile, Sealfile, Dockerfile or Containerfile in CONTEXT)")
	flags.StringSliceVar(&platforms, "platform", nil, "a `list` of linux/amd64 and linux/arm64 (default: this machine's architecture, which may not be the cluster's)")
	flags.StringArrayVar(&buildArgs, "build-arg", nil, "`NAME=value` for an ARG, or NAME to take it from the environment; may be repeated")
	flags.StringSliceVar(&plainHTTP, "plain-http-host", nil, "a registry's `host` that may be reached without TLS, as loopback addresses and http:// mirrors always may; may be repeated")
	flags.StringArrayVar(&mirrors, "mirror", nil, "`HOST=URL` fetches the images of that registry from URL, and never from HOST; they keep their names. Several for one host are tried in order")
	return cmd
}

func parseBuildArgs(entries []string) (map[string]string, error) {
	args := map[string]string{}
	for _, entry := range entries {
		name, value, given := strings.Cut(entry, "=")
		if name == "" {
			return nil, errors.New("a --build-arg has no name: write NAME=value")
		}
		if !given {
			value, given = os.LookupEnv(name)
		}
		if given {
			args[name] = value
		}
	}
	return args, nil
}

// parseMirrors does not repeat a faulty address, which may hold a password.
func parseMirrors(entries []string) ([]clusterfile.Registry, error) {
	var registries []clusterfile.Registry
	for _, entry := range entries {
		host, address, _ := strings.Cut(entry, "=")
		mirror, err := url.Parse(address)
		switch {
		case err != nil || host == "" || strings.ContainsAny(host, "/@ ") || mirror.Host == "" || mirror.Scheme != "http" && mirror.Scheme != "https":
			return nil, errors.New("--mirror takes HOST=URL, such as docker.io=https://mirror.example")
		case mirror.User != nil:
			return nil, fmt.Errorf("--mirror takes no login: run `docker login %s`", mirror.Host)
		}
		i := slices.IndexFunc(registries, func(r clusterfile.Registry) bool { return r.Host == host })
		if i < 0 {
			i, registries = len(registries), append(registries, clusterfile.Registry{Host: host})
		}
		registries[i].Mirrors = append(registries[i].Mirrors, address)
	}
	return registries, nil
}

// buildImage shows the progress of a build, and then its result.
func (a *app) buildImage(cmd *cobra.Command, store *image.Store, opts build.Options) error {
	result, err := track(a, "Build", func(work tracker) (build.Result, error) {
		opts.Progress, opts.Warn = work.bytes, work.warn
		return build.Build(cmd.Context(), store, opts)
	})
	if errors.As(err, new(build.InputError)) {
		return invalid(err)
	}
	if err != nil {
		return err
	}
	return show(a, result, func(w io.Writer) { writeBuilt(w, result) })
}

func writeBuilt(w io.Writer, result build.Result) {
	fmt.Fprintln(w, "NAME\tTYPE\tPLATFORMS\tSIZE\tDIGEST")
	for _, name := range append([]string{result.Name}, result.Aliases...) {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", name, result.Type, strings.Join(result.Platforms, ","), humanize.IBytes(uint64(result.Size)), result.Digest)
	}
	if len(result.Images) == 0 {
		fmt.Fprintln(w, "\nIt embeds no container images.")
		return
	}
	fmt.Fprintln(w, "\nEMBEDDED\tPLATFORMS\tDIGEST")
	for _, each := range result.Images {
		fmt.Fprintf(w, "%s\t%s\t%s\n", each.Name, strings.Join(each.Platforms, ","), each.Digest)
	}
}
