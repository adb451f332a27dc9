// Package loadimage puts container images from this machine on the nodes of a cluster.
package loadimage

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/provision"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/snapshot"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Load is the work of load-image. Its phases share what it learns.
type Load struct {
	// Names are those of images in the container engine, and Paths those of image archives.
	Names, Paths []string
	// Loaded describes the images once the phases have run.
	Loaded []Image

	// applied is the Clusterfile in the record, which the nodes' settings must go on matching.
	applied  *clusterfile.Clusterfile
	archives []*embedded.Archive
	images   []embedded.Image
	served   []records.ServedImage
}

// Image is an image that was put on the nodes.
type Image struct {
	Name      string
	Digest    string
	Platforms []string
	// Nodes are those whose architecture it fits.
	Nodes []string
}

// Close releases the archives.
func (l *Load) Close() {
	for _, archive := range l.archives {
		archive.Close()
	}
}

// Store puts the images where the nodes pull them from.
func (l *Load) Store(ctx context.Context, task *run.Task) (run.Steps, error) {
	if registry.DeliveryOf(l.applied) == registry.Preloaded || !provision.Involves(task, l.applied) {
		return nil, nil
	}
	if registry.DeliveryOf(l.applied) == registry.FromExternal {
		return provision.Provision{File: l.applied, Catalog: registry.Catalog{AtHand: l.images}}.InExternal(ctx, task)
	}
	unit, err := addFiles(ctx, task, "install the registry", registry.Unit(l.applied.Spec.ClusterRegistry.Port))
	if err != nil {
		return nil, err
	}
	work, err := provision.Provision{File: l.applied, Catalog: registry.Catalog{AtHand: l.images}}.OnMaster(ctx, task)
	return append(unit, work...), err
}

// Record names the images, once they are served.
func (l *Load) Record(_ context.Context, task *run.Task) (work run.Steps, _ error) {
	if state := task.State(); !reflect.DeepEqual(state.Record().Served, l.served) {
		work.Add("store the record", func(ctx context.Context) error {
			return task.UpdateRecord(ctx, func(record *records.Record) { record.Served = l.served })
		})
	}
	return work, nil
}

// Import puts them on the task's node, and removes what they replace.
func (l *Load) Import(ctx context.Context, task *run.Task) (run.Steps, error) {
	if registry.DeliveryOf(l.applied) == registry.Preloaded {
		return provision.Provision{Catalog: registry.Catalog{AtHand: l.images}}.InDocker(ctx, task, func(string) bool { return false })
	}
	member := task.Member()
	files, err := l.mirrorFiles(ctx, task)
	if err != nil {
		return nil, err
	}
	work, err := addFiles(ctx, task, "lead containerd to the registry", files...)
	if err != nil {
		return nil, err
	}
	for i, img := range l.images {
		if slices.Contains(l.Loaded[i].Nodes, member.Name) && member.Facts.Images[img.Name()] != img.Digest().String() {
			work.Add("import "+img.Name(), func(ctx context.Context) error {
				part, err := registry.ForArch(img, member.Facts.Arch)
				if err != nil {
					return err
				}
				return part.Import(ctx, task.Node(), task)
			})
		}
	}
	if registry.DeliveryOf(l.applied) != registry.FromMasters || !member.Host.IsMaster() {
		return work, nil
	}
	tidying, err := provision.Provision{File: l.applied, Catalog: registry.NewCatalog(l.served, l.images), Recorded: true}.OnMaster(ctx, task)
	return append(work, tidying...), err
}

// mirrorFiles asks the node where kubelet keeps its certificate, since kubeadm's settings are not at hand.
func (l *Load) mirrorFiles(ctx context.Context, task *run.Task) ([]infradriver.File, error) {
	known, err := facts.Gather(ctx, task.Node(), facts.Questions{Contents: []string{snapshot.KubeletConf}})
	if err != nil {
		return nil, err
	}
	mirror := registry.MirrorFor(l.applied, task.State().Record(), l.served, task.Member().Name)
	mirror.ClientCert = cmp.Or(pki.CredentialPath(known.Contents[snapshot.KubeletConf]), kubeadm.UsualKubeletClientCert)
	return install.MirrorFiles(l.applied.Spec.Registries, mirror)
}

// addFiles writes what Bootstrap would, so that the next apply finds it done.
func addFiles(ctx context.Context, task *run.Task, name string, files ...infradriver.File) (work run.Steps, _ error) {
	known, err := facts.Gather(ctx, task.Node(), install.FileQuestions(files))
	if err != nil {
		return nil, err
	}
	installation, err := install.AddFiles(files, known)
	if err == nil && len(installation.Left()) > 0 {
		work.Add(name, func(ctx context.Context) error { return installation.Apply(ctx, task.Node(), task) })
	}
	return work, err
}
