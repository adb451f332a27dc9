package desired

import (
	"cmp"
	"errors"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// validateImages prepares each patch and application as it would be for the nodes, to find faults first.
func (c *Cluster) validateImages(report Reporter) (problems problem.List) {
	folders := map[string]Image{}
	for i, each := range c.Images {
		if other, taken := folders[app.Dir(each.Name)]; taken && (each.Type == image.TypePatch || other.Type == image.TypePatch) {
			problems.Addf("", "%s and %s differ only in their tags, and a patch needs a name of its own", other.Name, each.Name)
		}
		folders[app.Dir(each.Name)] = each
		for _, host := range c.File.Hosts() {
			if host.Index > 0 || (each.Type == image.TypeApplication && !c.IsFirstMaster(host)) {
				continue
			}
			env := app.ClusterEnv(c.File, host, c.Kubernetes, c.Secrets)
			env.DescribeStandIn(host.Roles)
			// An application that need not run again needs no data; the plan knows which.
			bundle, err := app.Prepare(each.Payload(""), c.Inputs(each, env))
			if err == nil {
				c.Images[i].Unfit = cmp.Or(c.Images[i].Unfit, checkCommands(bundle))
			}
			if each.Type == image.TypePatch || !errors.Is(err, app.ErrNoData) {
				problems.Add("", err)
			}
		}
	}
	if len(c.Missing)+len(c.MissingAddons()) > 0 {
		return problems
	}
	if len(c.File.Spec.Command) > 0 && len(c.OwnApplications()) == 0 {
		problems.Addf("", "spec.command replaces the CMD of the first application image, and there is none: use a post-install hook")
	}
	for _, config := range c.File.Configs {
		if warning := doubtAbout(config.Spec, c.Images); warning != "" {
			report.Warn("Config " + config.Metadata.Name + warning)
		}
	}
	return problems
}

// doubtAbout says why a Config may not do what was meant.
func doubtAbout(spec clusterfile.ConfigSpec, images []Image) string {
	matched, found := false, app.OverlaysBase(spec.Path)
	for _, each := range images {
		payload := each.Payload("")
		if spec.Match != "" && spec.Match != each.Spelling {
			continue
		}
		if _, hidden := payload.File(spec.Path + ".tmpl"); hidden {
			return ": " + payload.Name + " makes " + spec.Path + " from a template, which undoes the change; name " + spec.Path + ".tmpl"
		}
		_, has := payload.File(spec.Path)
		matched, found = true, found || has
	}
	switch {
	case !matched && !found:
		return " has no effect: Slipway does not use " + spec.Path + " of a base image"
	case !found && spec.Strategy != clusterfile.StrategyOverride:
		return ": no image has " + spec.Path + ", so it starts empty"
	}
	return ""
}
