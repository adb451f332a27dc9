package kube

import (
	"bytes"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheAdminSecretIsStoredReplacedAndRemoved(t *testing.T) {
	api, _ := fakeAPI()
	for _, content := range [][]byte{[]byte("first"), []byte("renewed"), nil} {
		if current, err := api.AdminSecretIs(t.Context(), content); current || err != nil {
			t.Errorf("before %q: %v, %v", content, current, err)
		}
		check(t, api.SetAdminSecret(t.Context(), content))
		if current, err := api.AdminSecretIs(t.Context(), content); !current || err != nil {
			t.Errorf("after %q: %v, %v", content, current, err)
		}
		secret, err := optional(api.core.Secrets("kube-system").Get(t.Context(), "admin-conf", metav1.GetOptions{}))
		check(t, err)
		if (secret == nil) != (content == nil) || secret != nil && !bytes.Equal(secret.Data["admin.conf"], content) {
			t.Errorf("want %q, got %v", content, secret)
		}
	}
}

func TestSomeoneElsesAdminSecretIsLeftAlone(t *testing.T) {
	api, _ := fakeAPI()
	secrets := api.core.Secrets("kube-system")
	_, err := secrets.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "admin-conf"}, Data: map[string][]byte{"admin.conf": []byte("theirs")},
	}, metav1.CreateOptions{})
	check(t, err)

	if current, err := api.AdminSecretIs(t.Context(), nil); !current || err != nil {
		t.Errorf("with the option off: %v, %v", current, err)
	}
	check(t, api.SetAdminSecret(t.Context(), nil))
	if err := api.SetAdminSecret(t.Context(), []byte("ours")); !errors.Is(err, errForeignAdminSecret) {
		t.Errorf("with the option on: %v", err)
	}
	if secret, err := secrets.Get(t.Context(), "admin-conf", metav1.GetOptions{}); err != nil || string(secret.Data["admin.conf"]) != "theirs" {
		t.Errorf("got %v, %v", secret, err)
	}
}
