package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// ErrNotOneBase means that a Clusterfile lists no base image, or several.
var ErrNotOneBase = errors.New("spec.image needs exactly one base image")

// checkImages finds now what apply would find in the closed network.
func (g *gatherer) checkImages(ctx context.Context) error {
	var summaries []image.Summary
	var bases []string
	for _, name := range g.file.Spec.Image {
		summary, err := g.store.Stat(name)
		if err != nil {
			return err
		}
		if summaries = append(summaries, summary); summary.Type == image.TypeBase && !slices.Contains(bases, summary.Name) {
			bases = append(bases, summary.Name)
		}
	}
	switch {
	case len(bases) == 0:
		return fmt.Errorf("%w, and has none: put one first, such as %s", ErrNotOneBase, clusterfile.DefaultImage)
	case len(bases) > 1:
		return fmt.Errorf("%w, and has %s: keep one", ErrNotOneBase, strings.Join(bases, " and "))
	}
	return g.warnOfLacking(ctx, g.file.Spec.Image, summaries, g.kubeVersion(ctx, bases[0]))
}

// Check warns of the container images that the items run with their own defaults, and that none of them carries.
func Check(ctx context.Context, store *image.Store, items []Item, opts Options) error {
	g := &gatherer{Options: opts, store: store}
	version := scan.DefaultKubeVersion()
	var names []string
	var summaries []image.Summary
	for _, item := range items {
		summary, err := store.Stat(item.Name)
		if err != nil {
			return err
		}
		if len(opts.Archs) == 0 {
			g.Archs = slices.Compact(slices.Sorted(slices.Values(append(g.Archs, summary.Architectures()...))))
		}
		if names, summaries = append(names, item.Name), append(summaries, summary); summary.Type == image.TypeBase {
			version = g.kubeVersion(ctx, item.Name)
		}
	}
	return g.warnOfLacking(ctx, names, summaries, version)
}

// warnOfLacking takes the images' names as the user has spelt them, and a summary of each.
func (g *gatherer) warnOfLacking(ctx context.Context, names []string, summaries []image.Summary, version string) error {
	var warnings []string
	for _, arch := range g.Archs {
		found, err := g.lacking(ctx, names, summaries, arch, version)
		if err != nil {
			return err
		}
		warnings = append(warnings, found...)
	}
	for _, warning := range slices.Compact(slices.Sorted(slices.Values(warnings))) {
		g.Warn(warning)
	}
	return nil
}

// kubeVersion is the default one for a base that does not tell, which apply will refuse.
func (g *gatherer) kubeVersion(ctx context.Context, name string) string {
	if version, ok := base.UpstreamVersion(name); ok {
		return version
	}
	if payload, err := g.store.Peek(ctx, name, g.Archs[0]); err == nil {
		defer payload.Close()
		if stored, err := base.Read(payload); err == nil {
			return stored.Versions.Kubernetes
		}
	}
	return scan.DefaultKubeVersion()
}

// lacking has a warning for each container image that an application names and no image carries, and for each
// add-on that it needs and the Clusterfile leaves off.
func (g *gatherer) lacking(ctx context.Context, names []string, summaries []image.Summary, arch, version string) (warnings []string, _ error) {
	var carried []ContainerImage
	for _, summary := range summaries {
		if !slices.Contains(summary.Architectures(), arch) {
			continue
		}
		own, err := carriedFor(ctx, g.store, summary, arch)
		if err != nil {
			return nil, err
		}
		carried = append(carried, own...)
	}
	first := slices.IndexFunc(summaries, func(summary image.Summary) bool { return summary.Type == image.TypeApplication })
	var applications []addon.Application
	for i, summary := range summaries {
		if summary.Type != image.TypeApplication || addon.Is(summary.Name) || !slices.Contains(summary.Architectures(), arch) {
			continue
		}
		g.Progress("searching "+summary.Name, 0, 0)
		result, err := g.search(ctx, names[i], i == first, arch, version)
		if err != nil {
			return nil, err
		}
		applications = append(applications, addon.Application{Image: summary.Name, Objects: result.Objects})
		for _, problem := range slices.Concat(result.Problems, result.Warnings) {
			warnings = append(warnings, fmt.Sprintf("%s could not be searched in full for the images that it will run: %s", summary.Name, problem))
		}
		for _, found := range slices.Concat(result.Images, result.Mentions) {
			use := summary.Name + " runs it"
			if found.Mentioned {
				use = summary.Name + " names it"
			}
			if g.file != nil {
				use = "with this Clusterfile " + use
			}
			if !slices.ContainsFunc(carried, func(c ContainerImage) bool { return c.serves(found.Name) }) {
				warnings = append(warnings, fmt.Sprintf("%s is not in the archive, and %s (%s); "+
					"unless a registry at the site has it, list it in a file under %s/ and build that image again", found.Name, use, found.Place, scan.ListsDir))
			}
		}
	}
	if g.file != nil {
		for _, lack := range addon.Lacks(g.file, applications) {
			warnings = append(warnings, lack.Hint)
		}
	}
	return warnings, ctx.Err()
}

// serves takes a full name. Images from sealos keep theirs without the host.
func (c ContainerImage) serves(name string) bool {
	_, hostless, _ := strings.Cut(name, "/")
	return c.Name == name || c.Name == hostless || strings.HasSuffix(name, "@"+c.Digest)
}

// search looks at an application's files as the first master will get them, or without a Clusterfile as they are.
func (g *gatherer) search(ctx context.Context, name string, isFirst bool, arch, version string) (scan.Result, error) {
	payload, err := g.store.Peek(ctx, name, arch)
	if err != nil {
		return scan.Result{}, err
	}
	defer payload.Close()
	found, opts := payload.Files, scan.Options{KubeVersion: version, Env: payload.Env, Commands: app.Commands(payload, nil)}
	if g.file != nil {
		in := g.inputs(name, version)
		if isFirst {
			in.Command = g.file.Spec.Command
		}
		prepared, err := app.Prepare(payload, in)
		if err != nil {
			return scan.Result{Problems: []string{err.Error()}}, nil //nolint:nilerr // a stand-in may be the cause
		}
		found, opts.Commands, opts.Env = prepared.Files, prepared.Commands, prepared.SearchEnv()
	}
	return scan.Search(ctx, scan.FilesOf(found), opts), nil
}

// inputs has stand-ins for the secrets, and for what describes a node.
func (g *gatherer) inputs(name, version string) app.Inputs {
	hosts := g.file.Hosts()
	master := hosts[slices.IndexFunc(hosts, clusterfile.Host.IsMaster)]
	in := app.InputsFor(g.file, name, app.ClusterEnv(g.file, master, version, clusterfile.Env{}))
	in.Env.DescribeStandIn(master.Roles)
	for _, secret := range g.file.Spec.SecretEnv {
		in.Env.Secrets[secret.Name] = scan.StandIn
	}
	return in
}
