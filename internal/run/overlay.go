package run

import (
	"context"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// overlay lays the Configs that concern it, and then the patches, over the base.
func (c *Cluster) overlay(ctx context.Context, task *Task, base *image.Payload, version string) error {
	// The result is for all nodes, so nothing describes one.
	env := app.ClusterEnv(c.File, c.FirstMaster(), version, c.Secrets)
	own := app.Inputs{Env: env, Configs: slices.DeleteFunc(slices.Clone(c.File.Configs), func(config clusterfile.Config) bool {
		return !app.OverlaysBase(config.Spec.Path) || (config.Spec.Match != "" && config.Spec.Match != c.Bases.spelling)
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
		return Invalid{err}
	}
	for _, patch := range c.Images.OfType(image.TypePatch) {
		// Preflight refuses a node whose architecture a patch lacks.
		arch := base.Arch
		if !slices.Contains(patch.Architectures(), arch) {
			arch = ""
		}
		payload, err := c.Images.Payload(ctx, task, patch, arch)
		if err != nil {
			return err
		}
		in := c.Inputs(patch, env)
		// A Config for every image has changed the base's file, which only a patch that has its own replaces.
		in.Configs = slices.DeleteFunc(in.Configs, func(config clusterfile.Config) bool {
			_, has := payload.File(config.Spec.Path)
			return !app.OverlaysBase(config.Spec.Path) || (config.Spec.Match == "" && !has)
		})
		if err := add(payload, in); err != nil {
			return Invalid{err}
		}
	}
	app.Overlay(base, bundles...)
	return nil
}
