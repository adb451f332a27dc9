package scan

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway/slipway/pkg/clusterfile"
)

var (
	kubeVersionForm = regexp.MustCompile(`^v?1\.(\d{1,4})(\.\d+([-+][\w.+-]+)?)?$`)
	stableVersion   = regexp.MustCompile(`^v\d+$`)
)

// DefaultKubeVersion is that of the default base.
func DefaultKubeVersion() string {
	_, version, _ := strings.Cut(clusterfile.DefaultImage, ":")
	return version
}

// CheckKubeVersion refuses what cannot be Options.KubeVersion.
func CheckKubeVersion(version string) error {
	if !kubeVersionForm.MatchString(version) {
		return fmt.Errorf("%.80q is not a version of Kubernetes: write one such as %s", version, DefaultKubeVersion())
	}
	return nil
}

// capabilities are those that Helm finds in a new cluster, which serves only the stable APIs.
func capabilities(version string) (*common.Capabilities, error) {
	if strings.Count(version, ".") == 1 {
		version += ".0"
	}
	parsed, err := common.ParseKubeVersion(version)
	if err != nil {
		return nil, err
	}
	minor, _ := strconv.Atoi(parsed.Minor) // it was printed from a number

	// The client's scheme lacks this group.
	served := []string{"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		object, isResource := reflect.New(goType).Interface().(metav1.Object)
		if isResource && stableVersion.MatchString(kind.Version) && introducedIn(object) <= minor {
			served = append(served, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	slices.Sort(served)
	cluster := common.DefaultCapabilities.Copy()
	cluster.KubeVersion, cluster.APIVersions = *parsed, slices.Compact(served)
	return cluster, nil
}

// introducedIn returns a minor version, or 0 if the type does not tell.
func introducedIn(object metav1.Object) (minor int) {
	if dated, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		_, minor = dated.APILifecycleIntroduced()
	}
	return minor
}
