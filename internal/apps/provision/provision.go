package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/embedded"
	"github.com/slipway/slipway/internal/apps/registry"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Provision brings images to where the nodes get them, for apply and load-image alike.
type Provision struct {
	File    *clusterfile.Clusterfile
	Catalog registry.Catalog
	// Recorded says that the catalog is the record's. Only then may anything else be removed.
	Recorded bool
}

// OnMaster stores the images on the task's master, and starts its registry.
func (p Provision) OnMaster(ctx context.Context, task *run.Task) (run.Steps, error) {
	storage, err := registry.Survey(ctx, task.Node())
	if err != nil {
		return nil, err
	}
	held, lacking := storage.Find(p.Catalog.Elsewhere)
	copied, work := p.fromOtherMasters(ctx, task, lacking)
	images := slices.Concat(p.Catalog.AtHand, held, copied)
	if files := storage.Missing(images); len(files) > 0 {
		incomplete := slices.DeleteFunc(slices.Clone(images), func(img embedded.Image) bool { return len(storage.Missing([]embedded.Image{img})) == 0 })
		work.Add("store "+registry.Names(incomplete), func(ctx context.Context) error { return storage.Write(ctx, files, task) })
	}
	// What is left of an image that could not be found may yet be needed.
	if surplus := storage.Surplus(images); len(surplus) > 0 && p.Recorded && len(copied) == len(lacking) {
		work.Add("remove replaced images", func(ctx context.Context) error { return storage.Remove(ctx, surplus) })
	}
	server := serverOn(task, p.File)
	server.Open = storage.Open() // until Restrict
	if !server.Runs(storage) {
		work.Add("start the registry", func(ctx context.Context) error { return server.Start(ctx, storage, images) })
	}
	return work, nil
}

func serverOn(task *run.Task, file *clusterfile.Clusterfile) registry.Server {
	state := task.State()
	self, _ := state.Record().Node(task.Member().Name)
	return registry.Server{Address: registry.AddressOf(file, self), Authority: state.Authority, Validity: file.Spec.PKI.Validity.Duration()}
}

// InExternal pushes the images that the user's own registry lacks.
func (p Provision) InExternal(ctx context.Context, task *run.Task) (run.Steps, error) {
	external, err := openExternal(ctx, p.File)
	if err != nil {
		return nil, err
	}
	lacking, err := external.Lacking(ctx, p.Catalog)
	if err != nil {
		return nil, err
	}
	copied, work := p.fromOtherMasters(ctx, task, lacking.Elsewhere)
	for _, img := range slices.Concat(lacking.AtHand, copied) {
		work.Add("push "+img.Name(), func(ctx context.Context) error { return external.Push(ctx, img, task) })
	}
	return work, nil
}

func openExternal(ctx context.Context, file *clusterfile.Clusterfile) (*registry.External, error) {
	root := file.Spec.ClusterRegistry.External
	host, _, _ := strings.Cut(root, "/")
	// The passwords of other registries need not be at hand.
	only := *file
	only.Spec.Registries = slices.DeleteFunc(slices.Clone(file.Spec.Registries), func(r clusterfile.Registry) bool { return r.Host != host })
	client, err := remote.ForClusterfile(&only)
	if err != nil {
		return nil, err
	}
	return registry.NewExternal(ctx, root, client)
}

// fromOtherMasters finds images that this run does not supply in the masters' storage. Those that
// every master is known to lack are gone for good, and the step is to forget them.
func (p Provision) fromOtherMasters(ctx context.Context, task *run.Task, lacking []embedded.Image) (found []embedded.Image, work run.Steps) {
	state, unasked := task.State(), len(task.State().Record().Masters())
	for _, master := range state.Nodes {
		if _, joined := state.Record().Node(master.Name); len(lacking) == 0 || !joined || !master.Host.IsMaster() || master.Err != nil || master.Conn() == nil {
			continue
		}
		storage, err := registry.Survey(ctx, task.NodeOf(master))
		if err != nil {
			task.Log(master.Label() + ": " + err.Error())
			continue
		}
		var there []embedded.Image
		there, lacking = storage.Find(lacking)
		found, unasked = append(found, there...), unasked-1
	}
	const cure = "apply the cluster image that has it, or load it again"
	switch {
	case len(lacking) == 0 || !p.Recorded:
	case unasked > 0:
		task.Warn(fmt.Sprintf("no master that can be reached has %s: bring the others back, %s", registry.Names(lacking), cure))
	default:
		work.Add("forget "+registry.Names(lacking), func(ctx context.Context) error {
			task.Warn(fmt.Sprintf("no master has %s any more: %s", registry.Names(lacking), cure))
			return task.UpdateRecord(ctx, func(record *records.Record) { record.Served = registry.Without(record.Served, lacking) })
		})
	}
	return found, work
}
