package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/apps/addon"
	"github.com/slipway/slipway/internal/apps/app"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/image/build/scan"
	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/run"
	"github.com/slipway/slipway/internal/state/desired"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// warnOfAddons names the user's objects that the run will leave without the add-on that they need.
func warnOfAddons(ctx context.Context, task *run.Task) {
	state := task.State()
	if state.Request.FollowsUp {
		return
	}
	for _, lack := range lacksOf(ctx, state) {
		if slices.ContainsFunc(state.Plan.Due, func(due desired.Image) bool { return due.Name == lack.Image }) && !hasRival(ctx, state, lack.Addon) {
			task.Warn(lack.Hint)
		}
	}
	for _, a := range addon.All() {
		if !slices.ContainsFunc(state.Plan.Removals, func(r plan.Removal) bool { return r.Whole && r.Name == a.Name }) {
			continue
		}
		if names := clientsOf(ctx, task, a, a.Serves); len(names) > 0 {
			task.Warn(fmt.Sprintf("without addons.%s, these stay but no longer work: %s", a.Field, lines.Few(names)))
		}
	}
	before, after := state.Plan.Announced, addon.Addresses(state.File, state.StayingNodes(state.Plan.Record))
	if state.Plan.Found.Listed && len(after) > 0 && slices.ContainsFunc(before, func(each clusterfile.AddressRange) bool { return !slices.Contains(after, each) }) {
		moves := func(service *kube.Object) bool {
			return slices.ContainsFunc(addressesOf(service), func(address netip.Addr) bool { return has(before, address) && !has(after, address) })
		}
		if names := clientsOf(ctx, task, addon.LoadBalancer(), moves); len(names) > 0 {
			task.Warn("addons.loadBalancer no longer has the addresses of these, which get others: " + lines.Few(names))
		}
	}
}

// lacksOf reads all applications if any is to run, since one may bring what another needs.
func lacksOf(ctx context.Context, state *run.State) []addon.Lack {
	if len(state.Addons) == len(addon.All()) || !slices.ContainsFunc(state.Plan.Due, func(due desired.Image) bool { return !due.IsAddon() }) {
		return nil
	}
	var all []addon.Application
	for _, each := range state.OwnApplications() {
		payload, inputs := state.Application(each, state.Plan.Leader.Node, state.Plan.Record)
		// One whose Configs are only in the record has run before.
		if bundle, err := app.Prepare(payload, inputs); err == nil {
			result := scan.Search(ctx, scan.FilesOf(bundle.Files), scan.Options{KubeVersion: state.Kubernetes, Env: bundle.SearchEnv(), Commands: bundle.Commands})
			all = append(all, addon.Application{Image: each.Name, Objects: result.Objects})
		}
	}
	return addon.Lacks(state.File, all)
}

// hasRival reports whether the user has installed a program that does an add-on's work.
func hasRival(ctx context.Context, state *run.State, a addon.Addon) bool {
	if !state.Plan.Found.Listed {
		return false
	}
	like := a.Marker
	like.Name = ""
	all, _ := state.API.ListLike(ctx, like) // a hint too many does no harm
	return slices.ContainsFunc(all, func(each kube.Listed) bool {
		return each.Meta.Labels[kube.OwnerLabel] != kube.OwnerName && (each.Name == a.Marker.Name || each.Is("ingressclasses.networking.k8s.io"))
	})
}

func clientsOf(ctx context.Context, task *run.Task, a addon.Addon, concerned func(*kube.Object) bool) (names []string) {
	for _, like := range a.Clients() {
		all, err := task.State().API.ListWhole(ctx, like)
		if err != nil {
			task.Warn(fmt.Sprintf("what uses addons.%s is not known: %v", a.Field, err))
		}
		for _, object := range all {
			// The ingress's own Service does without a load balancer.
			if concerned(object) && (a.IsOn(task.State().File) || !kube.IsOurs(object)) {
				names = append(names, object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName())
			}
		}
	}
	return names
}

func addressesOf(service *kube.Object) (addresses []netip.Addr) {
	all, _, _ := unstructured.NestedSlice(service.Object, "status", "loadBalancer", "ingress")
	for _, each := range all {
		entry, _ := each.(map[string]any)
		if address, err := netip.ParseAddr(fmt.Sprint(entry["ip"])); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func has(ranges []clusterfile.AddressRange, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(each clusterfile.AddressRange) bool { return each.Contains(address) })
}
