package backupfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestEncryptionPathInPod(t *testing.T) {
	const pod = `
spec:
  containers:
    - command: [kube-apiserver, --encryption-provider-config-automatic-reload=true, %q]
      volumeMounts: [{name: deep, mountPath: /keys/deep/}, {name: keys, mountPath: /keys}, {name: file, mountPath: /one.yaml}]
  volumes: [{name: keys, hostPath: {path: /srv/keys}}, {name: deep, hostPath: {path: /srv/other}}, {name: file, hostPath: {path: /srv/1.yaml}}]
`
	for word, want := range map[string]string{
		"--v=2": "",
		"--encryption-provider-config=/keys/a.yaml":        "/srv/keys/a.yaml",
		"--encryption-provider-config=/keys/deep/a.yaml":   "/srv/other/a.yaml",
		"--encryption-provider-config=/keys/deeper/a.yaml": "/srv/keys/deeper/a.yaml",
		"--encryption-provider-config=/one.yaml":           "/srv/1.yaml",
	} {
		if got, err := EncryptionPathInPod(fmt.Appendf(nil, pod, word)); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", word, got, err, want)
		}
	}
	if _, err := EncryptionPathInPod(nil); err == nil {
		t.Error("a missing manifest passes for one without the flag")
	}
}

func TestLackingKeys(t *testing.T) {
	config := func(providers string) []byte { return []byte("resources: [{providers: [" + providers + "]}]") }
	needed := config("{aescbc: {keys: [{name: a, secret: one}]}}, {kms: {name: vault}}, {identity: {}}")
	for providers, want := range map[string]string{
		"{kms: {name: vault}}, {aescbc: {keys: [{name: b, secret: two}, {name: a, secret: one}]}}": "",
		"{kms: {name: vault}}, {aescbc: {keys: [{name: a, secret: two}]}}":                         "aescbc a",
		"{aesgcm: {keys: [{name: a, secret: one}]}}":                                               "aescbc a, kms vault",
	} {
		if got, err := LackingKeys(needed, config(providers)); strings.Join(got, ", ") != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", providers, got, err, want)
		}
	}
	if _, err := LackingKeys(needed, []byte("resources: hush")); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}
