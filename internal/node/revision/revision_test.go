package revision

import (
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/facts"
	"github.com/slipway/slipway/internal/node/staticpod"
)

func holding(content string) *facts.Facts {
	return &facts.Facts{Contents: map[string][]byte{Path: []byte(content)}}
}

// Later releases must go on reading this.
const formatOne = `{
  "format": 1,
  "kubernetes": "v1.33.4",
  "containerd": "v2.4.1",
  "etcd": "3.5.37",
  "settings": "sha256:0",
  "towards": "v1.34.3"
}
`

func TestFormatOne(t *testing.T) {
	want := Revision{Kubernetes: "v1.33.4", Containerd: "v2.4.1", Etcd: "3.5.37", Settings: "sha256:0", Towards: "v1.34.3"}
	if got, err := Read(holding(formatOne)); err != nil || got != want {
		t.Errorf("read %+v, %v", got, err)
	}
	content, err := want.File().Open()
	if err != nil {
		t.Fatal(err)
	}
	if written, _ := io.ReadAll(content); string(written) != formatOne {
		t.Errorf("wrote:\n%s", written)
	}
}

func TestADamagedFileSaysNothingAndANewerOneIsRefused(t *testing.T) {
	for _, content := range []string{"", formatOne[:40], `{"kubernetes": "v1.33.4"}`} {
		if got, err := Read(holding(content)); err != nil || got != (Revision{}) {
			t.Errorf("%q: read %+v, %v", content, got, err)
		}
	}
	if _, err := Read(holding(`{"format": 2, "kubernetes": {}}`)); err == nil || !strings.Contains(err.Error(), "newer Slipway") {
		t.Errorf("got %v", err)
	}
}

func TestEtcdNeverGetsTheFlagsOfANewCluster(t *testing.T) {
	manifest := etcdManifest
	for name, test := range map[string]struct{ now, want string }{
		"the founder":     {manifest("old", alone), manifest("new", alone, protected)},
		"one that joined": {manifest("old", joined, protected), manifest("new", joined, protected)},
		"nothing to do":   {manifest("new", joined, protected), manifest("new", joined, protected)},
		"a lost manifest": {"", manifest("new", alone, protected)},
	} {
		line := func(when, content string) string {
			if content == "" {
				return ""
			}
			return fmt.Sprintln(when, base64.StdEncoding.EncodeToString([]byte(content)), staticpod.Etcd.Manifest())
		}
		rendering, err := parseRendering(line("now", test.now) + line("next", manifest("new", alone)))
		if err != nil {
			t.Fatal(err)
		}
		if got := rendering.Pod(staticpod.Etcd); string(got.Next) != test.want || got.Differs() != (test.now != test.want) {
			t.Errorf("%s: differs is %v, for:\n%s", name, got.Differs(), got.Next)
		}
	}
}

func TestALaterRunCanPutAWithdrawnPodBack(t *testing.T) {
	line := func(when, content, path string) string {
		return fmt.Sprintln(when, base64.StdEncoding.EncodeToString([]byte(content)), path)
	}
	pod := staticpod.APIServer
	for name, now := range map[string]string{"cut off before the new one": "", "cut off after it": line("now", "new", pod.Manifest())} {
		rendering, err := parseRendering(now + line("now", "old", Withdrawn(pod)) + line("next", "new", pod.Manifest()))
		if err != nil {
			t.Fatal(err)
		}
		change := rendering.Pod(pod)
		if back := Back(change); change.Differs() != (now == "") || len(back) != 1 || back[0].Path != pod.Manifest() || string(change.Old) != "old" {
			t.Errorf("%s: got %q", name, change)
		}
	}
}
