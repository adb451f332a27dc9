package addon

import (
	"fmt"
	"path"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// CheckNeighbours refuses to write over an installation of the user's, or to take objects that another program serves.
func (a Addon) CheckNeighbours(objects []*kube.Object) error {
	if problem := a.conflictWith(slices.DeleteFunc(slices.Clone(objects), kube.IsOurs)); problem != "" {
		return fmt.Errorf("addons.%s: %s, or leave the add-on off", a.Field, problem)
	}
	return nil
}

// ownInstallation is the conflict with an object that shows the add-on's own program, as the user has installed it.
func ownInstallation(program Program, object *kube.Object) string {
	return fmt.Sprintf("the cluster has its own %s, with the %s: remove that first", program.Project, describe(object))
}

func describe(object *kube.Object) string {
	return object.GetKind() + " " + path.Join(object.GetNamespace(), object.GetName())
}
