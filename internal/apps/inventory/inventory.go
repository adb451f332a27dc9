// Package inventory knows which objects an application has made, and which versions it has had. The cluster keeps one for each.
package inventory

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const format = 1

// Inventory is what the cluster remembers of one application. It holds no secret.
type Inventory struct {
	Format int `json:"format"`
	// Name is the image's, without its tag.
	Name string `json:"name"`
	// Current is the version whose commands began last, and Rollback the last other one that was ready.
	Current  Version  `json:"current"`
	Rollback *Version `json:"rollback,omitempty"`
	// Run is that of commands whose work has not been learnt yet.
	Run *Run `json:"run,omitempty"`
	// Complete says that the last commands all ended well.
	Complete bool `json:"complete,omitempty"`
	// Partial says that the application may have made objects that are not listed.
	Partial bool `json:"partial,omitempty"`
	// Removed says that only what was to stay is left.
	Removed  bool      `json:"removed,omitempty"`
	Objects  []Object  `json:"objects"`
	Releases []Release `json:"releases,omitempty"`
	// Spent are container images of earlier versions, which the registry may still have.
	Spent []string `json:"spent,omitempty"`
}

// Version is one image of the application.
type Version struct {
	Image  string    `json:"image"`
	Digest string    `json:"digest"`
	Time   time.Time `json:"time,omitzero"`
	// Ready says that it has been seen so.
	Ready bool `json:"ready,omitempty"`
	// Carries names its container images as the record does.
	Carries []string `json:"carries,omitempty"`
}

// Run is one run of an application's commands.
type Run struct {
	// ID is in the audit log, with each of its requests.
	ID      string    `json:"id"`
	Master  string    `json:"master"`
	Started time.Time `json:"started"`
	// Inputs is the same for runs of one image with the same settings.
	Inputs string `json:"inputs"`
	// Repairs says that it only repeats one that ended well, to bring objects back.
	Repairs bool `json:"repairs,omitempty"`
}

// Object is one that the application has made, or has changed.
type Object struct {
	kube.Ref
	Kind string    `json:"kind"`
	UID  types.UID `json:"uid"`
	// Owned says that the application made it. Only such objects are ever removed.
	Owned bool `json:"owned,omitempty"`
	// Optional says that it may go by itself, as a Job does.
	Optional bool `json:"optional,omitempty"`
	// Leftover says that the current version no longer has it.
	Leftover bool `json:"leftover,omitempty"`
	// Inputs are those of the last run that named it. They are empty for a claim that one of its workloads made.
	Inputs string `json:"inputs,omitempty"`
	// Release is Helm's, as namespace/name. Beside says that Helm made it outside any: a hook, a chart's CRD or a namespace.
	Release string `json:"release,omitempty"`
	Beside  bool   `json:"beside,omitempty"`
}

// String is as in "Deployment shop/web".
func (o Object) String() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

// Release is one of Helm's.
type Release struct {
	// Name is namespace/name.
	Name     string `json:"name"`
	Inputs   string `json:"inputs"`
	Leftover bool   `json:"leftover,omitempty"`
}

// NameOf returns the application's name for one of its images, named as the store does.
func NameOf(image string) string {
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// Refs returns those of all its objects.
func (inv Inventory) Refs() (refs []kube.Ref) {
	for _, object := range inv.Objects {
		refs = append(refs, object.Ref)
	}
	return refs
}

// Leftovers returns the objects that the current version no longer has.
func (inv Inventory) Leftovers() []Object {
	return slices.DeleteFunc(slices.Clone(inv.Objects), func(o Object) bool { return !o.Leftover })
}

// LeftoverWarning names them.
func (inv Inventory) LeftoverWarning() string {
	var names []string
	for _, object := range inv.Leftovers() {
		names = append(names, object.String())
	}
	return fmt.Sprintf("%s no longer has %s: `slipway apply --prune` removes what is left over", inv.Current.Image, strings.Join(names, ", "))
}

// Versions returns those that may have to run: the current one, and the one to go back to.
func (inv Inventory) Versions() []Version {
	switch {
	case inv.Removed:
		return nil
	case inv.Rollback == nil:
		return []Version{inv.Current}
	}
	return []Version{inv.Current, *inv.Rollback}
}

// Begin notes that a version's commands are about to run.
func (inv Inventory) Begin(next Version, run Run) Inventory {
	before := inv.Versions()
	switch {
	case inv.Removed:
		inv.Rollback = nil
	case inv.Current.Digest == next.Digest:
		next.Ready = inv.Current.Ready
	case inv.Current.Ready:
		inv.Rollback = new(inv.Current)
	case inv.Rollback != nil && inv.Rollback.Digest == next.Digest:
		next.Ready, inv.Rollback = true, nil
	}
	inv.Current, inv.Run, inv.Complete, inv.Removed = next, &run, inv.Complete && run.Repairs, false
	return inv.spend(before)
}

// Remove notes that the application is gone, but for the objects that it still lists.
func (inv Inventory) Remove() Inventory {
	before := inv.Versions()
	inv.Removed, inv.Complete, inv.Rollback, inv.Releases = true, false, nil, nil
	return inv.spend(before)
}

func (inv Inventory) spend(before []Version) Inventory {
	spent := slices.Concat(inv.Spent, Carried(before))
	slices.Sort(spent)
	needed := Carried(inv.Versions())
	inv.Spent = slices.DeleteFunc(slices.Compact(spent), func(name string) bool { return slices.Contains(needed, name) })
	return inv
}

// Carried lists the container images of some versions.
func Carried(versions []Version) (names []string) {
	for _, version := range versions {
		names = append(names, version.Carries...)
	}
	return names
}
