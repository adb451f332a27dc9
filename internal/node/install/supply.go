package install

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/spread"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Supply starts to bring files to the plan's node.
type Supply func(context.Context, []spread.Blob) *spread.Delivery

// SupplyBy has Apply get the base's large programs and its images by way of supply, but nothing that
// is the user's own. It reports whether there are any.
func (p *Plan) SupplyBy(supply Supply) bool {
	if len(p.stock) > 0 || (!p.imagesUnknown && len(p.spreadImages()) > 0) {
		p.supply = supply
	}
	return p.supply != nil
}

// IsLarge reports whether the plan installs programs of the base.
func (p *Plan) IsLarge() bool { return len(p.stock) > 0 }

// spreadImages leaves out Docker's, which the operator converts as it sends them.
func (p *Plan) spreadImages() []base.SystemImage {
	if _, direct := p.store.(containerdStore); !direct {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.images), func(image base.SystemImage) bool { return !base.IsStock(image.File) })
}

func archiveOf(image base.SystemImage) infradriver.File {
	return infradriver.File{Size: image.File.Size, SHA256: image.File.SHA256, Open: image.File.Open}
}

// placeSupplied installs the base's large files, and returns the plan's others. The images go on
// arriving meanwhile.
func (p *Plan) placeSupplied(ctx context.Context, node infradriver.Node, progress Progress) ([]infradriver.File, error) {
	isSupplied := func(file infradriver.File) bool { return slices.Contains(p.stock, file.Path) }
	supplied := slices.DeleteFunc(slices.Clone(p.files), func(file infradriver.File) bool { return !isSupplied(file) })
	var archives []infradriver.File
	for _, image := range p.spreadImages() {
		archives = append(archives, archiveOf(image))
	}
	p.delivery = p.supply(ctx, meteredBlobs("files and images", slices.Concat(supplied, archives), progress))

	var args []string
	for _, file := range supplied {
		if err := p.delivery.Await(file); err != nil {
			return nil, err
		}
		args = append(args, spread.Path(file), file.Path, fmt.Sprintf("%o", file.Mode.Perm()))
	}
	var err error
	if len(args) > 0 {
		err = node.Run(ctx, script("place-files", args...))
	}
	return slices.DeleteFunc(slices.Clone(p.files), isSupplied), err
}

func (p *Plan) importSupplied(ctx context.Context, node infradriver.Node, image base.SystemImage) error {
	if err := p.delivery.Await(archiveOf(image)); err != nil {
		return err
	}
	return node.Run(ctx, script("import-image", image.Ref, spread.Path(archiveOf(image))))
}
