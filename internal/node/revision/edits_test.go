package revision

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/staticpod"
)

func TestWhatCountsAsAnEdit(t *testing.T) {
	file := staticpod.Etcd.Manifest()
	of := func(content string) Digests {
		return (&Rendering{next: map[string][]byte{file: []byte(content)}}).Digests()
	}
	old, next := etcdManifest("old", alone, protected), etcdManifest("new", alone, protected)
	edited := "# mine\n" + old
	for name, test := range map[string]struct {
		now, withdrawn, next string
		written              Digests
		want                 string
	}{
		"as it was written":            {now: old, next: next, written: of(old)},
		"unprotected":                  {now: etcdManifest("old", alone), next: next, written: of(old)},
		"joined again":                 {now: etcdManifest("old", joined, protected), next: next, written: of(old)},
		"lost":                         {next: next, written: of(old)},
		"edited":                       {now: edited, next: next, written: of(old), want: "true"},
		"edited, before any rendering": {now: edited, written: of(old), want: "true"},
		"edited as the settings say":   {now: next, next: next, written: of(old)},
		"written by a killed turn":     {now: next, withdrawn: old, written: of(old).With(of(next))},
		"withdrawn by a killed turn":   {now: next, withdrawn: edited, written: of(old).With(of(next)), want: "true"},
		"of unknown settings":          {now: old, next: next, want: "false"},
		"still of unknown settings":    {now: old, withdrawn: old, next: next, written: Digests{}.With(of(next)), want: "false"},
	} {
		files := &Rendering{now: map[string][]byte{}, next: map[string][]byte{}}
		put := func(into map[string][]byte, path, content string) {
			if content != "" {
				into[path] = []byte(content)
			}
		}
		put(files.now, file, test.now)
		put(files.now, Withdrawn(staticpod.Etcd), test.withdrawn)
		put(files.next, file, test.next)
		var got string
		for _, edit := range files.Edits(test.written, []string{file}, true) {
			got += fmt.Sprint(edit.Certain)
		}
		if got != test.want {
			t.Errorf("%s: the edits are certain: %q, want %q", name, got, test.want)
		}
	}
}

func TestAChangeOfTheHostIsNoCertainEdit(t *testing.T) {
	file := staticpod.APIServer.Manifest()
	const plain = "{spec: {containers: [{name: a}]}}"
	for now, known := range map[string]bool{
		plain:             true,
		plain + " # mine": true,
		"{spec: {containers: [{name: a, env: [{name: GOGC}]}]}}":                                                                 true,
		"{spec: {containers: [{name: a, env: [{name: NO_PROXY}]}]}}":                                                             false,
		"{spec: {containers: [{name: a, volumeMounts: [{name: etc-ca-certificates}]}], volumes: [{name: etc-ca-certificates}]}}": false,
	} {
		files := &Rendering{now: map[string][]byte{file: []byte(now)}, next: map[string][]byte{file: []byte(plain)}}
		if got := files.Baseline()[file] != nil; got != known {
			t.Errorf("%s: known is %v", now, got)
		}
	}
}

func TestEachEditIsKeptApart(t *testing.T) {
	first, second := Edit{Name: "/a/b.yaml", Content: []byte("1")}.Kept(), Edit{Name: "/a/b.yaml", Content: []byte("2")}.Kept()
	if first == second || path.Dir(first) != EditedDir || !strings.HasPrefix(path.Base(first), "b.yaml.") {
		t.Errorf("kept as %s and %s", first, second)
	}
}

func TestProtectionIsPutOffOnlyWhereNothingElseChanges(t *testing.T) {
	file := staticpod.Etcd.Manifest()
	for image, differs := range map[string]bool{"old": false, "new": true} {
		files := &Rendering{
			now:  map[string][]byte{file: []byte(etcdManifest("old", alone))},
			next: map[string][]byte{file: []byte(etcdManifest(image, alone, protected))},
		}
		if files.PutOffProtection(); files.Pod(staticpod.Etcd).Differs() != differs {
			t.Errorf("with the %s image, etcd gets:\n%s", image, files.Pod(staticpod.Etcd).Next)
		}
	}
}
