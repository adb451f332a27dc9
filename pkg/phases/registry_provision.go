package phases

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

// provision brings images to where the nodes get them, for apply and load-image alike.
type provision struct {
	file    *clusterfile.Clusterfile
	catalog registry.Catalog
	// recorded says that the catalog is the record's. Only then may anything else be removed.
	recorded bool
}

func (p provision) onMaster(ctx context.Context, task *run.Task) (chores, error) {
	state := task.Cluster()
	storage, err := registry.Survey(ctx, task.Node())
	if err != nil {
		return nil, err
	}
	held, lacking := storage.Find(p.catalog.Elsewhere)
	copied, work := p.fromOtherMasters(ctx, task, lacking)
	images := slices.Concat(p.catalog.AtHand, held, copied)
	if files := storage.Missing(images); len(files) > 0 {
		incomplete := slices.DeleteFunc(slices.Clone(images), func(img embedded.Image) bool { return len(storage.Missing([]embedded.Image{img})) == 0 })
		work.add("store "+imageNames(incomplete), func(ctx context.Context) error { return storage.Write(ctx, files, task) })
	}
	// What is left of an image that could not be found may yet be needed.
	if surplus := storage.Surplus(images); len(surplus) > 0 && p.recorded && len(copied) == len(lacking) {
		work.add("remove replaced images", func(ctx context.Context) error { return storage.Remove(ctx, surplus) })
	}
	self, _ := state.Record.Node(task.Member().Name())
	server := registry.Server{Address: registryAddress(p.file, self), Authority: state.Authority, Validity: p.file.Spec.PKI.Validity.Duration()}
	if !server.Runs(storage) {
		work.add("start the registry", func(ctx context.Context) error { return server.Start(ctx, storage, images) })
	}
	return work, nil
}

func (p provision) inExternal(ctx context.Context, task *run.Task) (chores, error) {
	external, err := openExternal(ctx, p.file)
	if err != nil {
		return nil, err
	}
	lacking, err := external.Lacking(ctx, p.catalog)
	if err != nil {
		return nil, err
	}
	copied, work := p.fromOtherMasters(ctx, task, lacking.Elsewhere)
	for _, img := range slices.Concat(lacking.AtHand, copied) {
		work.add("push "+img.Name(), func(ctx context.Context) error { return external.Push(ctx, img, task) })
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
// every master is known to lack are gone for good, and the chore is to forget them.
func (p provision) fromOtherMasters(ctx context.Context, task *run.Task, lacking []embedded.Image) (found []embedded.Image, work chores) {
	state, unasked := task.Cluster(), len(task.Cluster().Record.Masters())
	for _, master := range state.All() {
		if _, joined := state.Record.Node(master.Name()); len(lacking) == 0 || !joined || !master.Host.IsMaster() || master.Err != nil || master.Node == nil {
			continue
		}
		storage, err := registry.Survey(ctx, task.Logged(master.Node, master.Label()+": "))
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
	case len(lacking) == 0 || !p.recorded:
	case unasked > 0:
		task.Warn(fmt.Sprintf("no master that can be reached has %s: bring the others back, %s", imageNames(lacking), cure))
	default:
		work.add("forget "+imageNames(lacking), func(ctx context.Context) error {
			task.Warn(fmt.Sprintf("no master has %s any more: %s", imageNames(lacking), cure))
			return state.SaveRecord(ctx, task, func(record *records.Record) { record.Served = registry.Without(record.Served, lacking) })
		})
	}
	return found, work
}

func imageNames(images []embedded.Image) string {
	const shown = 3
	var names []string
	for _, img := range images[:min(len(images), shown)] {
		names = append(names, img.Name())
	}
	if len(images) > shown {
		names = append(names, fmt.Sprintf("%d more", len(images)-shown))
	}
	return strings.Join(names, ", ")
}
