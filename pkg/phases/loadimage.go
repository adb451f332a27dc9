package phases

import (
	"context"
	"reflect"
	"slices"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

// imageLoad is the work of load-image. Its phases share what it learns.
type imageLoad struct {
	// names are those of images in the container engine, and paths those of image archives.
	names, paths []string

	// applied is the Clusterfile in the record, which the nodes' settings must go on matching.
	applied  *clusterfile.Clusterfile
	archives []*embedded.Archive
	images   []embedded.Image
	served   []records.ServedImage
	loaded   []loadedImage
}

// loadedImage is an image that was put on the nodes.
type loadedImage struct {
	Name      string
	Digest    string
	Platforms []string
	// Nodes are those whose architecture it fits.
	Nodes []string
}

// ImageLoad prepares a load of images, which the caller closes.
func (builtin) ImageLoad(names, paths []string) *imageLoad {
	return &imageLoad{names: names, paths: paths}
}

// Phases is the pipeline. The record names an image only once it is served, and what it replaces is
// removed only after that, so a run that is cut off leaves one of the two whole.
func (l *imageLoad) Phases() []Phase {
	return []Phase{
		{Name: "Find", Left: l.find},
		{Name: "Read", Left: l.read},
		{Name: "Preflight", Left: l.judge},
		withChores(Phase{Name: registryName, Nodes: l.serves}, l.store),
		withChores(Phase{Name: "Record"}, l.record),
		withChores(Phase{Name: "Load", Nodes: EveryNode}, l.load),
	}
}

// Loaded describes the images once the phases have run.
func (l *imageLoad) Loaded() []loadedImage { return l.loaded }

// Close releases the archives.
func (l *imageLoad) Close() {
	for _, archive := range l.archives {
		archive.Close()
	}
}

func (l *imageLoad) serves(public *Task) bool {
	task, way := public.inner(), deliveryOf(l.applied)
	return way != preloaded && task.Member().Err == nil && way.involves(task.Cluster(), task.Member())
}

func (l *imageLoad) store(ctx context.Context, task *run.Task) (chores, error) {
	if deliveryOf(l.applied) == fromExternal {
		return provision{file: l.applied, catalog: registry.Catalog{AtHand: l.images}}.inExternal(ctx, task)
	}
	unit, err := addFiles(ctx, task, "install the registry", registry.Unit(l.applied.Spec.ClusterRegistry.Port))
	if err != nil {
		return nil, err
	}
	work, err := provision{file: l.applied, catalog: registry.Catalog{AtHand: l.images}}.onMaster(ctx, task)
	return append(unit, work...), err
}

func (l *imageLoad) record(_ context.Context, task *run.Task) (work chores, _ error) {
	if state := task.Cluster(); !reflect.DeepEqual(state.Record.Served, l.served) {
		work.add("store the record", func(ctx context.Context) error {
			return state.SaveRecord(ctx, task, func(record *records.Record) { record.Served = l.served })
		})
	}
	return work, nil
}

func (l *imageLoad) load(ctx context.Context, task *run.Task) (chores, error) {
	if deliveryOf(l.applied) == preloaded {
		return provision{catalog: registry.Catalog{AtHand: l.images}}.inDocker(ctx, task, func(string) bool { return false })
	}
	member := task.Member()
	files, err := install.MirrorFiles(l.applied.Spec.Registries, mirrorFor(l.applied, task.Cluster().Record, l.served, member.Name()))
	if err != nil {
		return nil, err
	}
	work, err := addFiles(ctx, task, "lead containerd to the registry", files...)
	if err != nil {
		return nil, err
	}
	for i, img := range l.images {
		if slices.Contains(l.loaded[i].Nodes, member.Name()) && member.Facts.Images[img.Name()] != img.Digest().String() {
			work.add("import "+img.Name(), func(ctx context.Context) error {
				part, err := registry.ForArch(img, member.Facts.Arch)
				if err != nil {
					return err
				}
				return part.Import(ctx, task.Node(), task)
			})
		}
	}
	if deliveryOf(l.applied) != fromMasters || !member.Host.IsMaster() {
		return work, nil
	}
	tidying, err := provision{file: l.applied, catalog: registry.NewCatalog(l.served, l.images), recorded: true}.onMaster(ctx, task)
	return append(work, tidying...), err
}

// addFiles writes what Bootstrap would, so that the next apply finds it done.
func addFiles(ctx context.Context, task *run.Task, name string, files ...infradriver.File) (work chores, _ error) {
	known, err := facts.Gather(ctx, task.Node(), install.FileQuestions(files))
	if err != nil {
		return nil, err
	}
	plan, err := install.AddFiles(files, known)
	if err == nil && len(plan.Left()) > 0 {
		work.add(name, func(ctx context.Context) error { return plan.Apply(ctx, task.Node(), task) })
	}
	return work, err
}
