package install

import (
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Progress hears how an installation goes.
type Progress interface {
	Step(what string)
	Bytes(what string, done, total int64)
}

// Apply carries the plan out. It can be cut off anywhere: a new plan finds what is left.
func (p *Plan) Apply(ctx context.Context, node infradriver.Node, progress Progress) error {
	if p.hostIsSound && len(p.files) > 0 && p.OnlyRoutes() {
		return p.loadRoutes(ctx, node, progress)
	}
	defer func() {
		if p.delivery != nil {
			p.delivery.Close()
		}
	}()
	if len(p.files) > 0 || p.inventory != nil || len(p.restart) > 0 || p.supply != nil {
		progress.Step("writing files")
		if err := p.writeFiles(ctx, node, progress); err != nil {
			return err
		}
	}
	if p.driver != nil {
		if err := p.driver.install(ctx, node, progress); err != nil {
			return err
		}
	}
	if len(p.restart)+len(p.stopped)+len(p.drift) > 0 {
		progress.Step("starting services")
		if err := node.Run(ctx, script("activate", p.units...)); err != nil {
			return err
		}
	}
	return p.ImportImages(ctx, node, progress)
}

// loadRoutes needs no mark: after a run that is cut off, the timer loads them.
func (p *Plan) loadRoutes(ctx context.Context, node infradriver.Node, progress Progress) error {
	progress.Step("loading routes")
	if err := node.WriteFiles(ctx, p.files...); err != nil {
		return err
	}
	return node.Run(ctx, infradriver.Command{Argv: []string{hostProgram, "routes"}})
}

// RestartMark is the file that asks for a unit's restart. Apply heeds one that another command left.
func RestartMark(unit string) infradriver.File {
	return infradriver.NewFile(path.Join(restartDir, unit), 0o644, nil)
}

func script(name string, args ...string) infradriver.Command {
	return infradriver.Script(name, string(asset(name+".sh")), args...)
}

func (p *Plan) writeFiles(ctx context.Context, node infradriver.Node, progress Progress) error {
	if p.dropsKeepalived() {
		if err := StopKeepalived(ctx, node); err != nil {
			return err
		}
	}
	if len(p.obsolete) > 0 {
		if err := node.Run(ctx, script("remove-files", append([]string{originalsDir}, p.obsolete...)...)); err != nil {
			return err
		}
	}
	if len(p.originals) > 0 {
		if err := node.Run(ctx, script("save-originals", append([]string{originalsDir}, p.originals...)...)); err != nil {
			return err
		}
	}
	var files []infradriver.File
	if p.inventory != nil {
		// A cut-off transfer leaves staged files behind, so a long one is announced on its own. So is a removal.
		if len(p.aside) > 0 || p.supply == nil && slices.ContainsFunc(p.files, func(f infradriver.File) bool { return f.Size >= largeFile }) {
			if err := node.WriteFiles(ctx, *p.inventory); err != nil {
				return err
			}
		} else {
			files = append(files, *p.inventory)
		}
	}
	if len(p.aside) > 0 {
		if err := node.Run(ctx, infradriver.Command{Argv: append([]string{"rm", "-f", "--"}, p.aside...)}); err != nil {
			return err
		}
	}
	for _, unit := range p.restart {
		files = append(files, RestartMark(unit))
	}
	rest := p.files
	if p.supply != nil {
		err := node.WriteFiles(ctx, files...)
		if err == nil {
			rest, err = p.placeSupplied(ctx, node, progress)
		}
		if files = nil; err != nil {
			return err
		}
	}
	return node.WriteFiles(ctx, append(files, Metered("files", rest, progress)...)...)
}

// ImportImages does the plan's last part alone.
func (p *Plan) ImportImages(ctx context.Context, node infradriver.Node, progress Progress) error {
	images := slices.Clone(p.images)
	if len(images) > 0 && p.imagesUnknown {
		known, err := p.store.list(ctx, node)
		if err != nil {
			return err
		}
		images = p.store.missing(images, known)
	}
	if len(images) == 0 {
		return nil
	}
	progress.Step("importing images")
	archives := make([]infradriver.File, len(images))
	for i, image := range images {
		archives[i] = archiveOf(image)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(3)
	for i, archive := range Metered("images", archives, progress) {
		group.Go(func() error { return p.importImage(ctx, node, images[i], archive) })
	}
	if err := group.Wait(); err != nil || p.imagesUnknown {
		return err
	}
	p.images = nil
	return nil
}

func (p *Plan) importImage(ctx context.Context, node infradriver.Node, image base.SystemImage, archive infradriver.File) error {
	if p.delivery != nil && slices.Contains(p.spreadImages(), image) {
		return p.importSupplied(ctx, node, image)
	}
	content, err := archive.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return p.store.load(ctx, node, image, content)
}
