package addon

import (
	"fmt"
	"slices"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Application is one of the user's, with the objects that its files and commands describe.
type Application struct {
	Image   string
	Objects []*kube.Object
}

// Lack is an add-on that is off, and that an application needs.
type Lack struct {
	Addon
	Image string
	// Hint names the line to add.
	Hint string
}

// Lacks finds them, but for those whose work one of the applications does itself.
func Lacks(file *clusterfile.Clusterfile, applications []Application) (lacks []Lack) {
	for _, a := range All() {
		if a.IsOn(file) || slices.ContainsFunc(applications, func(each Application) bool { return slices.ContainsFunc(each.Objects, a.isReplacedBy) }) {
			continue
		}
		for _, each := range applications {
			if at := slices.IndexFunc(each.Objects, a.Serves); at >= 0 {
				lacks = append(lacks, Lack{a, each.Image, fmt.Sprintf("%s has the %s %s, which needs an add-on that is off: add the line `%s: %s` under spec.addons",
					each.Image, each.Objects[at].GetKind(), each.Objects[at].GetName(), a.Field, a.leastSettings(file))})
			}
		}
	}
	return lacks
}
