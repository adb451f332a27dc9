package support

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/state/history"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/internal/state/testdata/fake"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/infradriver"
)

func TestScrub(t *testing.T) {
	scrubber := NewScrubber([]string{"swordfish", "swordfish-and-chips", `say "open"`, "line one\r\n  line two\n", "true"})
	key, digest := strings.Repeat("Ab3+", 16), strings.Repeat("0f", 32)
	for text, want := range map[string]string{
		"a swordfish-and-chips b": "a *** b",
		`{"m": "say \"open\""}`:   `{"m": "***"}`,
		"x line two":              "x ***",
		base64.StdEncoding.EncodeToString([]byte("swordfish")):               "***",
		"-----BEGIN EC PRIVATE KEY-----\nab\n-----END EC PRIVATE KEY-----\n": "***\n",
		"12:00 " + key + "\n":                         "12:00 ***\n",
		"join abcdef.0123456789abcdef now":            "join *** now",
		"eyJhbGciOiJSUzI1.eyJpc3MiOiJrdWJl.c2ln here": "*** here",
		"via http://ops:p@ss@127.0.0.1:3128/x":        "via http://***@127.0.0.1:3128/x",
		`--password=hunter2 {"token": "abc"}`:         `--password=*** {"token": "***"}`,
		"Authorization: Bearer abc":                   "Authorization: Bearer ***",
		"true containerd://" + digest:                 "true containerd://" + digest,
		"https://127.0.0.1/image@sha256:" + digest:    "https://127.0.0.1/image@sha256:" + digest,
	} {
		if got := scrubber.Scrub(text); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestScrubHidesAnyKnownValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune(`abXY09"\'$<>&/:@=é`)
	for range 500 {
		var secret string
		for range shortestValue + random.IntN(20) {
			secret += string(alphabet[random.IntN(len(alphabet))])
		}
		asJSON, _ := encode(secret)
		if got := NewScrubber([]string{secret}).Scrub(fmt.Sprintf("%s %q %s", secret, secret, asJSON)); got != `*** "***" "***"`+"\n" {
			t.Fatalf("%q gave %q", secret, got)
		}
	}
}

func TestRunLogsLoseTheOutputOfPrograms(t *testing.T) {
	const log = `T a: Guest: debug: $ run-program /
T a: Guest: debug: private one
T b: Verify: debug: public one
T a: Guest: debug: ended after all, private two
T a: Guest: debug: failed after 1.2s
T a: Guest: failed: the hook x exited with 1:
T a: Guest: failed: private three
T b: Verify: done
T local: failed: Guest on a: the hook x exited with 1:
T local: failed: private four
`
	var kept strings.Builder
	err := withoutPrograms(&kept, strings.NewReader(log))
	if got := kept.String(); err != nil || strings.Contains(got, "private") || strings.Count(got, "\n") != 6 {
		t.Errorf("got %v and:\n%s", err, got)
	}
}

func unpack(t *testing.T, archive io.Reader) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		} else if err != nil {
			t.Fatal(err)
		}
		content, _ := io.ReadAll(entries)
		files[header.Name] = string(content)
	}
}

// noisyNode has one endless log, and fails to give its routes.
type noisyNode struct{ infradriver.Node }

func (noisyNode) Run(_ context.Context, cmd infradriver.Command) error {
	if strings.Contains(cmd.String(), "routes") {
		return errors.New("no answer")
	}
	for i := 0; strings.HasSuffix(cmd.String(), "etcd") && i < 3000; i++ {
		fmt.Fprintln(cmd.Stdout, "line", i, strings.Repeat("-", 1000))
	}
	return nil
}

func TestBundleIsBoundedAndSaysWhatItLacks(t *testing.T) {
	var archive bytes.Buffer
	bundle := New(&archive, "demo", NewScrubber(nil))
	bundle.AddNode(t.Context(), "../one", noisyNode{})
	bundle.room = 3
	bundle.Add("late", "more than fits")
	if _, err := bundle.Close(); err != nil {
		t.Fatal(err)
	}
	files := unpack(t, &archive)
	log := files["demo-support/nodes/.._one/pods/etcd.log"]
	if len(log) > maxLog+100 || !strings.HasPrefix(log, "(earlier lines are left out)\nline ") || !strings.Contains(log, "line 2999 ") {
		t.Errorf("the log has %d bytes, and starts %.60q", len(log), log)
	}
	var manifest Manifest
	err := json.Unmarshal([]byte(files["demo-support/manifest.json"]), &manifest)
	if got := fmt.Sprint(manifest.Missing); err != nil || got != "[{late "+errFull.Error()+"} {nodes/.._one/routes.txt no answer}]" {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestSecretsAreLeftOutEvenIfUnknown(t *testing.T) {
	applied, err := clusterfile.Load(strings.NewReader(`
apiVersion: slipway/v1
kind: Cluster
metadata: {name: demo}
spec:
  image: [kubernetes:v1.34.3, shop:1]
  env: [A=planted]
  command: [echo planted]
  hosts: [{roles: [master], container: {}, env: [B=planted]}]
---
{apiVersion: slipway/v1, kind: Plugin, metadata: {name: p}, spec: {action: post-install, data: echo planted}}
---
{apiVersion: slipway/v1, kind: Config, metadata: {name: c}, spec: {path: a, data: planted}}
`), clusterfile.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	bundle := New(&archive, "demo", NewScrubber(nil))
	bundle.AddRecord(records.Record{Clusterfile: "planted", History: history.History{{ID: "planted"}}, Images: []records.Image{{Ran: "planted"}}}, applied)
	bundle.AddFacts("one", &facts.Facts{
		Contents: map[string][]byte{"planted": nil}, Proxy: map[string]string{"HTTP_PROXY": "planted"}, Files: map[string]facts.File{"/a": {SHA256: "planted"}},
	})
	if manifest, err := bundle.Close(); err != nil || len(manifest.Files) != 3 {
		t.Fatalf("got %+v (%v)", manifest, err)
	}
	for name, content := range unpack(t, &archive) {
		if strings.Contains(content, "planted") {
			t.Errorf("%s:\n%s", name, content)
		}
	}
	if applied.Spec.Hosts[0].Env["B"] != "planted" {
		t.Error("the Clusterfile was altered")
	}
}

func TestAValueWithinBase64IsHiddenAcrossTheLinesOfALog(t *testing.T) {
	encoded := base64.URLEncoding.EncodeToString([]byte("someone:swordfish???"))
	got := NewScrubber([]string{"swordfish"}).Scrub("T kubelet: " + encoded[:16] + "\nT kubelet: " + encoded[16:] + "\n")
	if got != "T kubelet: ***\nT kubelet: ***\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheKeyForSecretsIsInNoBundle(t *testing.T) {
	config := fake.Authority().Encryption(true)
	key := regexp.MustCompile(`secret: "(.*?)"`).FindSubmatch(config)[1]
	var archive bytes.Buffer
	bundle := New(&archive, "demo", NewScrubber(nil))
	bundle.AddFacts("one", &facts.Facts{Contents: map[string][]byte{pki.Dir + "/" + pki.EncryptionConfig: config}})
	bundle.Add("a.log", fmt.Sprintf("%s%q\nbad key %s\n  secret: %s\n", config, config, key, key[:32]))
	bundle.Miss("b.log", errors.New(string(config)))
	if _, err := bundle.Close(); err != nil {
		t.Fatal(err)
	}
	for name, content := range unpack(t, &archive) {
		if strings.Contains(content, string(key[8:24])) || strings.Contains(content, pki.EncryptionConfig) {
			t.Errorf("%s:\n%s", name, content)
		}
	}
}

func TestEveryServiceThatANodeGetsHasItsLogCollected(t *testing.T) {
	units, err := filepath.Glob("../../node/install/assets/*.service")
	if err != nil || len(units) == 0 {
		t.Fatalf("got %v (%v)", units, err)
	}
	for _, unit := range units {
		if !slices.ContainsFunc(parts(), func(each part) bool { return each.subject == filepath.Base(unit) }) {
			t.Errorf("a bundle lacks the log of %s", filepath.Base(unit))
		}
	}
}
