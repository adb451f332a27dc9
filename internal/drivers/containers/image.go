package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/image"
	"github.com/moby/moby/client"

	"github.com/slipway/slipway/internal/drivers/engine"
	"github.com/slipway/slipway/internal/drivers/infra"
	store "github.com/slipway/slipway/internal/image"
)

const (
	cacheRepository = "slipway/node-cache"
	// cachedImages is how many prepared images are kept; each is as large as a base.
	cachedImages = 3
	// manyNodes take as long to install one by one as an image takes to prepare.
	manyNodes = 5
)

// demand is what a run wants of one node image.
type demand struct {
	nodes      int
	newCluster bool
}

// worthPreparing lets a machine that makes just one small cluster, as in CI, do without a cache.
func (w demand) worthPreparing(usedBefore bool) bool {
	return w.nodes >= manyNodes || (w.newCluster && usedBefore)
}

// nodeImage returns the image to create nodes from: ref, with the Template applied if that is allowed and pays.
func (d *Driver) nodeImage(ctx context.Context, ref string, wanted demand, setup infra.Setup) (string, error) {
	settings := d.spec.Engine
	ref = cmp.Or(ref, engine.DefaultNodeImage)
	id, err := d.ensureImage(ctx, ref, setup.Progress)
	if err != nil || setup.Template == nil || (settings.Cache != nil && !*settings.Cache) {
		return id, err
	}
	key := shortDigest(id + setup.Template.Key + freezeScript + bootScript)
	cached := cacheRepository + ":" + key
	if _, found, err := d.engine.ImageID(ctx, cached); found || err != nil {
		return cached, err
	}
	if !wanted.worthPreparing(d.noteUse(key)) {
		return id, nil
	}

	setup.Progress.Await("preparing a node image, once for this base")
	// Clusters that are created together share one preparation.
	if d.opts.CacheDir != "" && os.MkdirAll(d.opts.CacheDir, 0o700) == nil {
		turn := flock.New(filepath.Join(d.opts.CacheDir, "node-image.lock"))
		if _, err := turn.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return "", fmt.Errorf("wait for another run to prepare the node image: %w", err)
		}
		defer func() { _ = turn.Unlock() }()
		if _, found, err := d.engine.ImageID(ctx, cached); found || err != nil {
			return cached, err
		}
	}
	if err := d.prepareImage(ctx, ref, id, cached, setup); err != nil {
		return "", fmt.Errorf("prepare a node from image %s: %w", ref, err)
	}
	d.pruneCache(ctx, setup.Progress)
	return cached, nil
}

// noteUse reports whether an earlier run has wanted the prepared image with this key.
func (d *Driver) noteUse(key string) (before bool) {
	dir := filepath.Join(d.opts.CacheDir, "node-images")
	if d.opts.CacheDir == "" || os.MkdirAll(dir, 0o700) != nil {
		return false
	}
	return errors.Is(os.Mkdir(filepath.Join(dir, key), 0o700), os.ErrExist)
}

func (d *Driver) ensureImage(ctx context.Context, ref string, progress infra.Progress) (id string, err error) {
	opts := engine.OptionsFor(d.spec.Engine)
	opts.Offline, opts.Step, opts.Bytes, opts.Log = d.opts.Offline, progress.Await, progress.Bytes, progress.Log
	if d.opts.StoreDir != "" {
		if opts.Store, err = store.Open(d.opts.StoreDir); err != nil {
			return "", err
		}
	}
	return d.engine.EnsureImage(ctx, ref, opts)
}

func (d *Driver) prepareImage(ctx context.Context, ref, id, cached string, setup infra.Setup) (err error) {
	// No node name holds an underscore, so this cannot collide with one.
	label := nodeLabel{Container: d.cluster + "_template"}
	scratch, err := d.launch(ctx, label, d.systemdOptions(label.Container, id))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.removeContainer(context.WithoutCancel(ctx), scratch)) }()
	if err := d.awaitBoot(ctx, scratch); err != nil {
		return err
	}
	node := d.bootedNode(scratch)
	if err := setup.Template.Prepare(ctx, node); err != nil {
		return err
	}
	setup.Progress.Await("saving the node image")
	if err := node.Run(ctx, infra.Script("freeze", freezeScript)); err != nil {
		return err
	}
	_, err = d.engine.ContainerCommit(ctx, scratch.id, client.ContainerCommitOptions{
		Reference: cached,
		// The image outlives the cluster that happened to prepare it.
		Config: &container.Config{Labels: map[string]string{labelCluster: "", labelNode: "", labelCache: ref}},
	})
	return err
}

// pruneCache removes the oldest prepared images. The engine keeps those that containers use.
func (d *Driver) pruneCache(ctx context.Context, progress infra.Progress) {
	list, err := d.engine.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", cacheRepository)})
	// Podman 4.3 ignores the labels of a commit, and keeps those of the scratch container.
	list.Items = slices.DeleteFunc(list.Items, func(i image.Summary) bool { return i.Labels[labelCache] == "" && i.Labels[labelNode] == "" })
	if err != nil || len(list.Items) <= cachedImages {
		return
	}
	slices.SortFunc(list.Items, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })
	for _, old := range list.Items[cachedImages:] {
		if _, err := d.engine.ImageRemove(ctx, old.ID, client.ImageRemoveOptions{}); err != nil {
			progress.Log("kept an old node image: " + err.Error())
		}
	}
}
