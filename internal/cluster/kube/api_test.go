package kube

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
)

func fakeAPI() (*API, *clienttesting.Fake) {
	server := &clienttesting.Fake{}
	// The real server moves StringData into Data.
	server.AddReactor("create", "secrets", func(action clienttesting.Action) (bool, runtime.Object, error) {
		secret := action.(clienttesting.CreateAction).GetObject().(*corev1.Secret)
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, value := range secret.StringData {
			secret.Data[key] = []byte(value)
		}
		return false, nil, nil
	})
	server.AddReactor("*", "*", clienttesting.ObjectReaction(clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())))
	return &API{core: &fake.FakeCoreV1{Fake: server}}, server
}

func TestEnsureNodeOutlastsARaceAndThenWritesNothing(t *testing.T) {
	api, server := fakeAPI()
	check(t, api.EnsureNode(t.Context(), NodeSpec{Name: "n"}))
	conflicts := 2
	server.PrependReactor("update", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) {
		conflicts--
		return conflicts >= 0, nil, apierrors.NewConflict(corev1.Resource("nodes"), "n", errors.New("kubelet wrote first"))
	})
	spec := NodeSpec{Name: "n", Labels: map[string]string{"tier": "web"}}
	check(t, api.EnsureNode(t.Context(), spec))

	server.ClearActions()
	check(t, api.EnsureNode(t.Context(), spec))
	if actions := server.Actions(); len(actions) != 1 || actions[0].GetVerb() != "get" {
		t.Errorf("a second call did %v", actions)
	}
	check(t, api.DeleteNode(t.Context(), "n"))
	check(t, api.DeleteNode(t.Context(), "n"))
	if node, err := api.Node(t.Context(), "n"); node != nil || err != nil {
		t.Errorf("after deleting: %v, %v", node, err)
	}
}

func TestDeleteTokensTakesAllOfOneNodeAndNoOthers(t *testing.T) {
	api, _ := fakeAPI()
	var last string
	for _, node := range []string{"node-1", "node-1", "node-10"} {
		var err error
		last, err = api.CreateToken(t.Context(), node)
		check(t, err)
	}
	check(t, api.DeleteTokens(t.Context(), "node-1"))
	if left, err := api.Tokens(t.Context(), "node-1"); len(left) > 0 || err != nil {
		t.Errorf("node-1 has %v, %v", left, err)
	}
	id, _, _ := strings.Cut(last, ".")
	if left, err := api.Tokens(t.Context(), "node-10"); err != nil || len(left) != 1 || left[0] != "bootstrap-token-"+id {
		t.Errorf("node-10 has %v, %v", left, err)
	}
}

func TestASystemSecretIsStoredAndReplaced(t *testing.T) {
	api, _ := fakeAPI()
	if value, found, err := api.SystemSecret(t.Context(), "name", "key"); found || err != nil {
		t.Fatalf("a new cluster has %q, %v", value, err)
	}
	for _, want := range []string{"first", "second"} {
		check(t, api.SetSystemSecret(t.Context(), "name", "key", []byte(want)))
		if value, _, err := api.SystemSecret(t.Context(), "name", "key"); err != nil || string(value) != want {
			t.Errorf("got %q, %v, want %q", value, err, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
