package desired

import (
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// findAddons puts the add-ons' images first, so that they run before the user's applications.
func (s *Store) findAddons(c *Cluster) error {
	if len(c.File.Spec.Addons.Versions()) == 0 {
		return nil
	}
	stored, err := s.images.List()
	if err != nil {
		return err
	}
	var problems problem.List
	c.File, c.Addons = addon.Choose(c.File, stored)
	for _, choice := range c.Addons {
		if !choice.Stored {
			problems.Add("", choice.CheckMakeable(s.Offline))
			continue
		}
		summary, err := s.images.Stat(choice.Image)
		if err != nil {
			return err
		}
		c.Images = append(c.Images, Image{Summary: summary, Spelling: choice.Name})
	}
	return problems.Err()
}

// MissingAddons are those whose images are still to be made.
func (c *Cluster) MissingAddons() []addon.Choice {
	return slices.DeleteFunc(slices.Clone(c.Addons), func(choice addon.Choice) bool { return choice.Stored })
}

// IsAddon tells it from the user's own images.
func (i Image) IsAddon() bool { return addon.Is(i.Name) }

// OwnApplications are the Applications that are no add-ons.
func (c *Cluster) OwnApplications() []Image {
	return slices.DeleteFunc(c.Applications(), Image.IsAddon)
}

// StayingNodes are those of a record, which may be nil, that the run leaves in the cluster.
func (c *Cluster) StayingNodes(record *records.Record) []records.Node {
	if record == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(record.Nodes), func(node records.Node) bool { return slices.Contains(c.Leaving, node.Name) })
}

// addonInputs leave out the variables and Configs that are for every image, since their author means the user's own.
func (c *Cluster) addonInputs(a addon.Addon, record *records.Record) app.Inputs {
	return app.Inputs{
		Env:     app.Env{Given: a.Variables(c.File, c.StayingNodes(record))},
		Configs: slices.DeleteFunc(slices.Clone(c.File.Configs), func(config clusterfile.Config) bool { return config.Spec.Match != a.Name }),
	}
}
