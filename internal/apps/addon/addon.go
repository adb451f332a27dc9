// Package addon knows the add-ons of spec.addons: applications whose images Slipway makes itself. It says
// which images a Clusterfile means, and what they are told. Package addonimage makes them.
package addon

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway/slipway/internal/apps/inventory"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Addon is one of them.
type Addon struct {
	// Name is the application's, and Field its key under spec.addons.
	Name, Field string
	// Programs run in its pods. The first gives the add-on its version.
	Programs []Program
	Sources  []Source
	// Ports are those that it takes on every node.
	Ports []uint16
	// Marker is an object that any installation of those programs has.
	Marker kube.Ref
	particulars
}

// particulars are what each add-on says for itself, in a file of its own.
type particulars interface {
	// turnOn replaces its field and turnOff clears it, since the old value is shared with another file.
	turnOn(addons *clusterfile.Addons, version string)
	turnOff(addons *clusterfile.Addons)
	// leastSettings is the shortest value of its field that works for a Clusterfile.
	leastSettings(*clusterfile.Clusterfile) string
	// Variables are its settings, as its templates and commands get them. Images that earlier
	// releases have made read them too, so they can only be added to.
	Variables(*clusterfile.Clusterfile, []records.Node) clusterfile.Env

	// Clients are the kinds of object that it may serve.
	Clients() []kube.Ref
	// Serves reports whether an object does nothing without it, or a program like it.
	Serves(*kube.Object) bool
	// isReplacedBy reports whether an object belongs to a program that does its work.
	isReplacedBy(*kube.Object) bool

	// Neighbours says what must be read of a cluster before it is added: single objects, and whole kinds.
	Neighbours() ([]kube.Ref, []schema.GroupVersionKind)
	// conflictWith says why it cannot go beside those of them that are not Slipway's, or is empty.
	conflictWith(foreign []*kube.Object) string
}

// All returns them in the order in which they run.
func All() []Addon { return []Addon{Metrics(), LoadBalancer(), Ingress()} }

func marker(group, resource, name string) kube.Ref {
	return kube.Ref{Key: kube.Key{Group: group, Resource: resource, Name: name}, Version: "v1"}
}

func kindOf(group, resource, version string) kube.Ref {
	return kube.Ref{Key: kube.Key{Group: group, Resource: resource}, Version: version}
}

// Of returns the add-on that an application or its image is.
func Of(image string) (Addon, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(a Addon) bool { return a.Name == inventory.NameOf(image) }); i >= 0 {
		return all[i], true
	}
	return Addon{}, false
}

// Is reports whether an application or its image is an add-on.
func Is(image string) bool {
	_, is := Of(image)
	return is
}

// IsOn reports whether the Clusterfile turns it on.
func (a Addon) IsOn(file *clusterfile.Clusterfile) bool {
	_, on := file.Spec.Addons.Versions()[a.Name]
	return on
}

// At returns a Clusterfile in which the add-on is on, and has that version.
func (a Addon) At(file *clusterfile.Clusterfile, version string) *clusterfile.Clusterfile {
	result := *file
	a.turnOn(&result.Spec.Addons, version)
	return &result
}

// Off returns a Clusterfile without the add-on and its Configs.
func (a Addon) Off(file *clusterfile.Clusterfile) *clusterfile.Clusterfile {
	result := *file
	result.Configs = slices.DeleteFunc(slices.Clone(file.Configs), func(config clusterfile.Config) bool { return config.Spec.Match == a.Name })
	a.turnOff(&result.Spec.Addons)
	return &result
}

// asJSON is for a variable that is a list.
func asJSON[T any](list []T) string {
	text, _ := json.Marshal(list) // plain data always encodes
	return string(text)
}
