package phases

import (
	"context"
	"errors"
	"slices"

	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// checkImages prepares each patch and application as it would be for the nodes, to find faults first.
func checkImages(ctx context.Context, task *run.Task, from *base.Base) (run.Problems, error) {
	state := task.Cluster()
	// A base that was built on to carry an application is one too.
	if from.Payload != nil && len(app.Commands(from.Payload, nil))+len(from.Under("registry")) > 0 {
		both := run.Image{Summary: state.Bases.Summary(), Spelling: state.Images.Bases[0]}
		both.Type = image.TypeApplication
		state.Images.Listed = slices.Insert(state.Images.Listed, 0, both)
	}
	var problems run.Problems
	var payloads []*image.Payload
	folders := map[string]run.Image{}
	for _, each := range state.Images.Listed {
		if other, taken := folders[app.Dir(each.Name)]; taken && (each.Type == image.TypePatch || other.Type == image.TypePatch) {
			problems.Addf("", "%s and %s differ only in their tags, and a patch needs a name of its own", other.Name, each.Name)
		}
		folders[app.Dir(each.Name)] = each
		payload, err := state.Images.Payload(ctx, task, each, "")
		if err != nil {
			return nil, err
		}
		payloads = append(payloads, payload)
		for _, host := range state.File.Hosts() {
			if host.Index > 0 || (each.Type == image.TypeApplication && !isFirstMaster(state.File, host)) {
				continue
			}
			// An application that need not run again needs no data; Preflight judges that.
			if _, err := app.Prepare(payload, state.Inputs(each, state.Env(host, nil))); each.Type == image.TypePatch || !errors.Is(err, app.ErrNoData) {
				problems.Add("", err)
			}
		}
	}
	if len(state.Images.Missing) > 0 {
		return problems, nil
	}
	if len(state.File.Spec.Command) > 0 && len(state.Images.OfType(image.TypeApplication)) == 0 {
		problems.Addf("", "spec.command replaces the CMD of the first application image, and there is none: use a post-install hook")
	}
	for _, config := range state.File.Configs {
		if warning := doubtAbout(config.Spec, state.Images.Listed, payloads); warning != "" {
			task.Warn("Config " + config.Metadata.Name + warning)
		}
	}
	return problems, nil
}

// doubtAbout says why a Config may not do what was meant.
func doubtAbout(spec clusterfile.ConfigSpec, images []run.Image, payloads []*image.Payload) string {
	matched, found := false, app.OverlaysBase(spec.Path)
	for i, payload := range payloads {
		if spec.Match != "" && spec.Match != images[i].Spelling {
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

// judgeArchitectures wants each patch and application for the architecture of each node.
func judgeArchitectures(state *run.Cluster) run.Problems {
	var problems run.Problems
	for _, member := range state.Members {
		for _, each := range state.Images.Listed {
			if member.Facts != nil && !slices.Contains(each.Architectures(), member.Facts.Arch) {
				problems.Addf(member.Label(), "the node is %s, which image %s lacks: build, pull or save it with --platform linux/%[1]s too", member.Facts.Arch, each.Name)
			}
		}
	}
	return problems
}

// judgeCopies finds the files that would take the place of a folder, or of one of Bootstrap's own.
func judgeCopies(ctx context.Context, task *run.Task) run.Problems {
	state := task.Cluster()
	var problems run.Problems
	for _, member := range state.Members {
		files := state.CopiesFor(member)
		if len(files) == 0 || member.Facts == nil || member.Err != nil || !state.Bases.Has(member.Facts.Arch) {
			continue
		}
		for _, file := range files {
			if member.Has(file.Path) && member.Facts.Files[file.Path].SHA256 == "" {
				problems.Addf(member.Label(), "spec.files: %s is not a regular file on the node; to copy into a folder, end its path with /", file.Path)
			}
		}
		_, err := bootstrapPlan(ctx, task.For(member))
		problems.Add(member.Label(), err)
	}
	return problems
}
