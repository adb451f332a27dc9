package preflight

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image/addonimage"
	"github.com/slipway/slipway/internal/image/remote"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/reach"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/problem"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// makeAddon makes an image that the store lacks from upstream.
func makeAddon(ctx context.Context, task *run.Task, choice addon.Choice) error {
	state := task.State()
	registries, err := remote.ForClusterfile(state.File)
	if err != nil {
		return err
	}
	task.Await("making " + choice.Image)
	opts := addonimage.Options{CacheDir: state.Store.CacheDir, Progress: task.Bytes}
	if _, err := addonimage.FromUpstream(ctx, state.Store.Images(), choice.Addon, registries, opts); err != nil {
		return fmt.Errorf("addons.%s needs the image %s, which is not in the store and could not be made: %w", choice.Field, choice.Image, err)
	}
	return nil
}

// probeAddons finds what the add-ons would take from others: addresses, objects and host ports.
func probeAddons(ctx context.Context, task *run.Task) (problems problem.List) {
	state := task.State()
	if !slices.Contains(state.Request.Waived, "addresses") {
		for _, addresses := range addon.Addresses(state.File, state.StayingNodes(state.Plan.Record)) {
			problems.Add("", state.Request.Waivable("addresses", probeAddresses(ctx, task, addresses)))
		}
	}
	if state.Plan.Found.Listed && state.Request.Backup == nil {
		for _, a := range state.Plan.NewAddons {
			problems.Add("", probeRivals(ctx, state, a))
		}
	}
	return problems
}

// probeAddresses leaves out those that the cluster may be announcing itself.
func probeAddresses(ctx context.Context, task *run.Task, addresses clusterfile.AddressRange) error {
	// More would crowd the kernel's table of neighbours.
	const most = 256
	state := task.State()
	var asked []netip.Addr
	for address, n := addresses.First, 0; n < most && addresses.Contains(address); address, n = address.Next(), n+1 {
		if !slices.ContainsFunc(state.Plan.Announced, func(own clusterfile.AddressRange) bool { return own.Contains(address) }) {
			asked = append(asked, address)
		}
	}
	for _, member := range state.Members() {
		if len(asked) == 0 || member.Err != nil || member.Facts == nil {
			continue
		}
		at := slices.IndexFunc(member.Facts.Addresses, func(own facts.Address) bool { return addon.Within(addresses, own.Prefix) })
		if at < 0 {
			continue
		}
		task.Await("asking the network about " + addresses.String())
		found, err := reach.Neighbours(ctx, task.NodeOf(member), member.Facts.Addresses[at].Link, asked)
		if err != nil {
			task.Warn(fmt.Sprintf("%s: could not ask whether %s is in use: %v", member.Label(), addresses, err))
			continue
		}
		var taken []string
		for _, address := range slices.SortedFunc(maps.Keys(found), netip.Addr.Compare) {
			taken = append(taken, address.String()+" ("+found[address]+")")
		}
		if len(taken) > 0 {
			return fmt.Errorf("addons.loadBalancer: another machine answers for %s: set addresses to unused ones", lines.Few(taken))
		}
		break
	}
	return nil
}

// probeRivals refuses to write over an installation of the user's, or to wait for ports that its pods hold.
func probeRivals(ctx context.Context, state *run.State, a addon.Addon) error {
	refs, kinds := a.Neighbours()
	live, err := state.API.ReadAll(ctx, refs)
	if err != nil {
		return err
	}
	var neighbours []*kube.Object
	for _, ref := range refs {
		if object := live[ref.Key]; object != nil {
			neighbours = append(neighbours, object)
		}
	}
	for _, kind := range kinds {
		all, err := state.API.List(ctx, kind)
		if err != nil {
			return err
		}
		for i := range all {
			neighbours = append(neighbours, &all[i])
		}
	}
	// With the marker, the pods on its ports are the add-on's own, from a run that was cut off.
	if err := a.CheckNeighbours(neighbours); err != nil || live[a.Marker.Key] != nil {
		return err
	}
	for _, port := range a.Ports {
		pods, err := state.API.PodsOnHostPort(ctx, port)
		if err != nil {
			return err
		} else if len(pods) > 0 {
			return state.Request.Waivable("ports", fmt.Errorf("addons.%s needs port %d of every node, which is a host port of %s: remove that first, or leave the add-on off", a.Field, port, lines.Few(pods)))
		}
	}
	return nil
}
