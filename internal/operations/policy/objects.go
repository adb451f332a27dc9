package policy

import (
	"context"
	_ "embed"
	"net"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/internal/node/install"
)

var (
	//go:embed enforcer.yaml.tmpl
	enforcerManifest string
	// warningManifest has the API server warn whoever writes a policy.
	//go:embed warning.yaml
	warningManifest string
)

// enforcer returns its objects, the DaemonSet last.
func enforcer(image string, config *kubeadm.Config) ([]*kube.Object, error) {
	host, port, err := net.SplitHostPort(config.Cluster.ControlPlaneEndpoint)
	if err != nil {
		return nil, err
	}
	var manifest strings.Builder
	if err := template.Must(template.New("").Parse(enforcerManifest)).Execute(&manifest, struct {
		Image, APIHost, APIPort string
		Queue                   int
		EarlyDNS                bool
	}{image, host, port, install.PolicyQueue, install.ChecksDNSEarly(config)}); err != nil {
		return nil, err
	}
	return kube.OwnObjects(manifest.String())
}

// stored returns the API's object for each, or nil.
func stored(ctx context.Context, api *kube.API, objects []*kube.Object) ([]*kube.Object, error) {
	found := make([]*kube.Object, len(objects))
	var group errgroup.Group
	for i, like := range objects {
		group.Go(func() (err error) { found[i], err = api.Get(ctx, like); return err })
	}
	return found, group.Wait()
}

// lacking returns the wanted objects that the stored ones do not hold.
func lacking(wanted, stored []*kube.Object) (objects []*kube.Object) {
	for i, object := range wanted {
		if !kube.Holds(stored[i], object) {
			objects = append(objects, object)
		}
	}
	return objects
}

// present returns those that exist, last first.
func present(stored []*kube.Object) []*kube.Object {
	objects := slices.DeleteFunc(slices.Clone(stored), func(object *kube.Object) bool { return object == nil })
	slices.Reverse(objects)
	return objects
}

// imageOf is empty if there is no DaemonSet.
func imageOf(daemonSet *kube.Object) string {
	if daemonSet == nil {
		return ""
	}
	containers, _, _ := unstructured.NestedSlice(daemonSet.Object, "spec", "template", "spec", "containers")
	first, _ := containers[0].(map[string]any)
	image, _ := first["image"].(string)
	return image
}
