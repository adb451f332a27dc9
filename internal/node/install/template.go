package install

import (
	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/internal/node/facts"
)

// TemplateKey identifies what TemplatePlan makes of the base image with this digest.
func TemplateKey(baseDigest string) string { return baseDigest + assetsDigest() }

// TemplatePlan installs all that nodes of any role and any cluster have in common. It is the
// slow part of a NewPlan, which finds it done. Docker and NVIDIA's programs are not part of it.
func TemplatePlan(from *base.Base, known *facts.Facts) (*Plan, error) {
	containerd, err := containerdConfig(from, Runtime{}, "", known)
	if err != nil {
		return nil, err
	}
	return compare(goal{
		files: append(sharedFiles(from, known, true), containerd), enabled: units(), running: []string{ContainerdUnit},
		images: systemImages(from, true), store: containerdStore{},
	}, known)
}
