package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// addDefaultBase gives c a Clusterfile that names the base, so that the record's does too.
func (s *Store) addDefaultBase(ctx context.Context, c *Cluster) error {
	name, err := s.DefaultBase(ctx)
	if err != nil {
		return err
	}
	c.File, c.baseSpelling = clusterfiles.WithBase(c.File, name), name
	_, upstream := base.UpstreamVersion(name)
	c.BaseImage, err = s.images.Stat(name)
	switch missing := errors.Is(err, image.ErrNotFound); {
	case missing && upstream:
		return s.outline(c)
	case missing || (err == nil && c.BaseImage.Type != image.TypeBase):
		return fmt.Errorf("the cluster's base image %s is not in the store: get it with `slipway image pull` or `slipway image load`", name)
	}
	return err
}

// outline lets a base that is not in the store stand as upstream has it. It is fetched only once
// Preflight knows the nodes' architectures and has found no fault.
func (s *Store) outline(c *Cluster) (err error) {
	name := c.baseSpelling
	version, _ := base.UpstreamVersion(name)
	if c.Base, err = base.Outline(version); err != nil {
		return fmt.Errorf("image %s: %w; name a supported version in spec.image, such as %s", name, err, clusterfile.DefaultImage)
	} else if s.Offline {
		return fmt.Errorf("image %s is not in the store, and --offline forbids fetching it: bring it with `slipway image load`, or make it with `slipway image base`", name)
	}
	c.BaseImage, c.Fetchable = image.Summary{Name: name, Type: image.TypeBase}, true
	return nil
}

func (s *Store) loadAnyBase(ctx context.Context, report Reporter, c *Cluster) (err error) {
	if len(c.BaseImage.Platforms) == 0 && c.Base != nil {
		err = s.overlay(ctx, report, c, c.Base.Payload, c.Base.Versions.Kubernetes)
	} else {
		c.Base, err = s.Base(ctx, report, c, likeliest(c.BaseImage))
	}
	if err == nil {
		c.Kubernetes, c.Fetchable = c.Base.Versions.Kubernetes, c.Fetchable || (!s.Offline && base.IsUpstream(c.Base))
	}
	return err
}

// Base returns the base for an architecture, and unpacks it if need be.
func (s *Store) Base(ctx context.Context, report Reporter, c *Cluster, arch string) (*base.Base, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if loaded := c.bases[arch]; loaded != nil {
		return loaded, nil
	}
	payload, err := s.open(ctx, report, c.BaseImage.Name, arch)
	if err != nil {
		return nil, err
	}
	if err := s.overlay(ctx, report, c, payload, payload.Labels[image.LabelVersionPrefix+"kubernetes"]); err != nil {
		return nil, err
	}
	loaded, err := base.Read(payload)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", c.BaseImage.Name, err)
	}
	c.bases[arch] = loaded
	return loaded, nil
}

// FetchBase adds architectures to the base, from upstream.
func (s *Store) FetchBase(ctx context.Context, report Reporter, c *Cluster, architectures []string) error {
	report.Await("fetching " + c.BaseImage.Name)
	summary, err := base.FromUpstream(ctx, s.images, c.Kubernetes, base.UpstreamOptions{
		Name: c.BaseImage.Name, Architectures: architectures, CacheDir: s.CacheDir, Progress: report.Bytes,
	})
	if err != nil {
		return fmt.Errorf("image %s is not in the store, and could not be fetched: %w", c.BaseImage.Name, err)
	}
	c.BaseImage = summary
	return s.loadAnyBase(ctx, report, c)
}

// overlay lays the Configs that concern it, and then the patches, over the base.
func (s *Store) overlay(ctx context.Context, report Reporter, c *Cluster, base *image.Payload, version string) error {
	// The result is for all nodes, so nothing describes one.
	env := app.ClusterEnv(c.File, c.FirstMaster(), version, c.Secrets)
	own := app.Inputs{Env: env, Configs: slices.DeleteFunc(slices.Clone(c.File.Configs), func(config clusterfile.Config) bool {
		return !app.OverlaysBase(config.Spec.Path) || (config.Spec.Match != "" && config.Spec.Match != c.baseSpelling)
	})}
	var bundles []*app.Bundle
	add := func(payload *image.Payload, in app.Inputs) error {
		// The rest is no part of the base, and may need variables that only some nodes have.
		part := *payload
		part.Files = slices.DeleteFunc(slices.Clone(payload.Files), func(f image.File) bool { return !app.OverlaysBase(f.Path) })
		bundle, err := app.Prepare(&part, in)
		bundles = append(bundles, bundle)
		return err
	}
	if err := add(base, own); err != nil {
		return problem.Invalid{Err: err}
	}
	for _, patch := range c.Patches() {
		// Preflight refuses a node whose architecture a patch lacks.
		if slices.Contains(patch.Architectures(), base.Arch) {
			if err := s.unpack(ctx, report, &patch, base.Arch); err != nil {
				return err
			}
		}
		payload := patch.Payload(base.Arch)
		in := c.Inputs(patch, env)
		// A Config for every image has changed the base's file, which only a patch that has its own replaces.
		in.Configs = slices.DeleteFunc(in.Configs, func(config clusterfile.Config) bool {
			_, has := payload.File(config.Spec.Path)
			return !app.OverlaysBase(config.Spec.Path) || (config.Spec.Match == "" && !has)
		})
		if err := add(payload, in); err != nil {
			return problem.Invalid{Err: err}
		}
	}
	app.Overlay(base, bundles...)
	return nil
}
