package inventory

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/slipway/slipway/internal/cluster/kube"
)

// Activity is what the API server's audit log says of one Run.
type Activity struct {
	Objects map[kube.Key]Touch
	// Releases are those of Helm that it has asked about, as namespace/name. One that it has written is true.
	Releases map[string]bool
	// Whole says that no request can be missing.
	Whole bool
	// Last is the time of the last request.
	Last time.Time
}

// Touch sums up a run's requests for one object.
type Touch struct {
	Version                  string
	Created, Written, ByHelm bool
}

var (
	releaseRecord = regexp.MustCompile(`^sh\.helm\.release\.v1\.(.+)\.v\d+$`)
	releaseLabel  = regexp.MustCompile(`(?:^|,)name=([^,]+)`)
)

// Note adds a line of the audit log. One that a crash has torn is passed over.
func (a *Activity) Note(line string) {
	var event auditv1.Event
	if json.Unmarshal([]byte(line), &event) != nil || event.ObjectRef == nil || event.ResponseStatus == nil {
		return
	}
	uri, err := url.ParseRequestURI(event.RequestURI)
	if err != nil {
		return
	}
	if a.Objects == nil {
		a.Objects, a.Releases = map[kube.Key]Touch{}, map[string]bool{}
	}
	if event.StageTimestamp.After(a.Last) {
		a.Last = event.StageTimestamp.Time
	}
	ref := event.ObjectRef
	key := kube.Key{Group: ref.APIGroup, Resource: ref.Resource, Name: ref.Name}
	// The log also gives a namespace to objects that have none.
	if strings.Contains(uri.Path, "/namespaces/"+ref.Namespace+"/"+ref.Resource) {
		key.Namespace = ref.Namespace
	}
	code := event.ResponseStatus.Code
	writes := slices.Contains([]string{"create", "update", "patch"}, event.Verb) && code < http.StatusMultipleChoices && ref.Subresource == "" && !uri.Query().Has("dryRun")

	release := releaseRecord.FindStringSubmatch(key.Name)
	if selector := uri.Query().Get("labelSelector"); strings.Contains(selector, "owner=helm") {
		release = releaseLabel.FindStringSubmatch(selector)
	}
	switch {
	case key.Is("secrets") && release != nil:
		name := key.Namespace + "/" + release[1]
		a.Releases[name] = a.Releases[name] || writes
	case key.Name != "" && !key.Is("nodes", "events", "events.events.k8s.io"):
		touch := a.Objects[key]
		touch.Version, touch.Written = ref.APIVersion, touch.Written || writes
		if writes && code == http.StatusCreated {
			touch.Created, touch.ByHelm = true, strings.HasPrefix(event.UserAgent, "Helm/")
		}
		a.Objects[key] = touch
	}
}

// Refs returns the objects that Learn must know the state of: the inventory's, and those that the run has named.
func (a *Activity) Refs(inv Inventory) []kube.Ref {
	refs := slices.DeleteFunc(inv.Refs(), func(ref kube.Ref) bool { _, named := a.Objects[ref.Key]; return named })
	for key, touch := range a.Objects {
		refs = append(refs, kube.Ref{Key: key, Version: touch.Version})
	}
	slices.SortFunc(refs, func(a, b kube.Ref) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Group, b.Group))
	})
	return refs
}

// LeftPending reports whether a Helm operation that has not ended is the run's own. If the log lacks its end, that
// goes for one on a release of the application, or from just after the last line.
func (inv Inventory) LeftPending(activity Activity, record corev1.Secret) bool {
	// Enough for the clocks' difference, and for what a power cut takes of a file.
	const margin = 2 * time.Minute
	name, began := record.Namespace+"/"+record.Labels["name"], record.CreationTimestamp.Time
	known := slices.ContainsFunc(inv.Releases, func(r Release) bool { return r.Name == name })
	near := began.Before(activity.Last.Add(margin)) || began.Before(inv.Run.Started.Add(margin))
	return began.After(inv.Run.Started.Add(-margin)) && (activity.Releases[name] || (!activity.Whole && (known || near)))
}
