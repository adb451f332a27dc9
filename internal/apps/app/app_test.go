package app

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/pkg/clusterfile"
)

type texts = map[string]string

func payloadOf(files texts) *image.Payload {
	payload := &image.Payload{Name: "shop:1", Digest: "sha256:1", Labels: map[string]string{image.LabelFormat: "1"}}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		payload.Files = append(payload.Files, image.NewFile(path, 0o644, []byte(files[path])))
	}
	return payload
}

func config(path string, strategy clusterfile.Strategy, data string) clusterfile.Config {
	return clusterfile.Config{Metadata: clusterfile.DocumentMetadata{Name: "c"}, Spec: clusterfile.ConfigSpec{Path: path, Strategy: strategy, Data: data}}
}

func contents(t *testing.T, files []image.File) texts {
	t.Helper()
	found := texts{}
	for _, file := range files {
		content, err := file.ReadAll(maxText)
		if err != nil {
			t.Fatal(err)
		}
		found[file.Path] = string(content)
	}
	return found
}

func prepare(t *testing.T, payload *image.Payload, in Inputs) *Bundle {
	t.Helper()
	bundle, err := Prepare(payload, in)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestConfigStrategies(t *testing.T) {
	for name, test := range map[string]struct {
		strategy        clusterfile.Strategy
		old, data, want string
	}{
		"override":          {"override", "a", "b", "b"},
		"insert":            {"insert", "\ufeffa", "b", "b\na"},
		"append":            {"append", "a", "b", "a\nb"},
		"each document":     {"merge", "a: 1\n---\n---\nb: 2\n", "c: 3", "a: 1\nc: 3\n---\nb: 2\nc: 3\n"},
		"maps and lists":    {"merge", "m:\n  a: 1\n  l: [1, 2]\n", "m: {l: [3], b: 2}", "m:\n  a: 1\n  l: [3]\n  b: 2\n"},
		"empty values win":  {"merge", "a: x\nb: true\nc: 1\n", "a: \"\"\nb: false\nc: null", "a: \"\"\nb: false\nc: null\n"},
		"spellings stay":    {"merge", "mode: 0644\nv: 1.10\ns: \"no\"\n", "x: 1", "mode: 0644\nv: 1.10\ns: \"no\"\nx: 1\n"},
		"CRLF":              {"merge", "\ufeffa: 1\r\nb: 2\r\n", "b: 3", "a: 1\nb: 3\n"},
		"an anchor is safe": {"merge", "a: &x\n  k: 1\nb: *x\nc:\n  <<: *x\n", "a: {k: 2}", "a:\n  k: 2\nb:\n  k: 1\nc:\n  k: 1\n"},
		"an empty file":     {"merge", "# nothing\n", "a: 1\n", "a: 1\n"},
	} {
		payload := payloadOf(texts{"f": test.old})
		bundle := prepare(t, payload, Inputs{Configs: []clusterfile.Config{config("f", test.strategy, test.data), config("new", test.strategy, test.data)}})
		same(t, name, contents(t, bundle.Files), texts{"f": test.want, "new": test.data})
		same(t, name+": the image", contents(t, payload.Files), texts{"f": test.old})
	}
}

func TestMergeAgreesWithMergingValues(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	var generate func(depth int) map[string]any
	generate = func(depth int) map[string]any {
		made := map[string]any{}
		for range random.IntN(4) {
			value := []any{nil, "", "no", "a\nb", 0, false, []any{1, "x"}}[random.IntN(7)]
			if depth > 0 && random.IntN(2) == 0 {
				value = generate(depth - 1)
			}
			made[string(rune('a'+random.IntN(4)))] = value
		}
		return made
	}
	var model func(lower, upper map[string]any)
	model = func(lower, upper map[string]any) {
		for key, value := range upper {
			below, isMap := lower[key].(map[string]any)
			if above, alsoMap := value.(map[string]any); isMap && alsoMap {
				model(below, above)
			} else {
				lower[key] = value
			}
		}
	}
	for range 500 {
		lower, upper := generate(3), generate(3)
		file, _ := yaml.Marshal(lower)
		data, _ := yaml.Marshal(upper)
		merged, err := merge(file, data)
		var got map[string]any
		if err := errors.Join(err, yaml.Unmarshal(merged, &got)); err != nil {
			t.Fatal(err)
		}
		model(lower, upper)
		same(t, fmt.Sprintf("%s+\n%s", file, data), got, lower)
	}
}

func TestTemplatesSeeVariablesInOrderAndConfigsFirst(t *testing.T) {
	payload := payloadOf(texts{
		"manifests/a.yaml.tmpl": `{{ .A }} {{ .B }} {{ .Env.C }} {{ env "A" }} {{ .D | default "d" }}`,
		"charts/c/x.tmpl":       "{{ .Values.x }}",
		"registry/blob":         "large",
		"config.yml":            "kind: Config\nspec: {path: manifests/a.yaml.tmpl, strategy: append, data: own}\n---\nkind: Config\nspec: {path: x, match: other}",
	})
	payload.Env = []string{"A=image", "B=image", "C=image"}
	files := contents(t, prepare(t, payload, Inputs{
		Configs: []clusterfile.Config{config("manifests/a.yaml.tmpl", "append", "{{ .B }}")},
		Env:     Env{Supplied: clusterfile.Env{"B": "supplied", "C": "supplied"}, Given: clusterfile.Env{"C": "given"}},
	}).Files)
	delete(files, "config.yml")
	same(t, "files", files, texts{"manifests/a.yaml": "image supplied given image d\nown\nsupplied", "charts/c/x.tmpl": "{{ .Values.x }}"})
}

func TestFaultsAreNamed(t *testing.T) {
	t.Setenv("OF_THE_OPERATOR", "private")
	digestOnly := config("f", "override", "")
	digestOnly.Spec.DataDigest = "sha256:0"
	for want, test := range map[string]struct {
		files  texts
		config clusterfile.Config
	}{
		"MISSING":         {texts{"etc/a.tmpl": "{{ .MISSING }}"}, config("f", "override", "")},
		"OF_THE_OPERATOR": {texts{"etc/a.tmpl": `{{ env "OF_THE_OPERATOR" }}`}, config("f", "override", "")},
		"***":             {texts{"etc/a.tmpl": "{{ fail .S }}"}, config("f", "override", "")},
		"not a map":       {texts{"f": "- 1"}, config("f", "merge", "a: 1")},
		"merge into f":    {texts{"f": "a: {{ .X }}"}, config("f", "merge", "a: 1")},
		"has f/g":         {texts{"f/g": ""}, config("f", "override", "")},
		"only its digest": {texts{}, digestOnly},
	} {
		_, err := Prepare(payloadOf(test.files), Inputs{Configs: []clusterfile.Config{test.config}, Env: Env{Secrets: clusterfile.Env{"S": "hunter2"}}})
		if err == nil || strings.Contains(err.Error(), "hunter2") || (want != "***" && !strings.Contains(err.Error(), want)) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFilesWithSecretsArePrivate(t *testing.T) {
	bundle := prepare(t, payloadOf(texts{"etc/a.tmpl": "{{ .S | sha256sum }}", "etc/b.tmpl": "{{ toJson .Env }}", "etc/c.tmpl": "plain"}),
		Inputs{Env: Env{Secrets: clusterfile.Env{"S": "hunter2"}}})
	same(t, "private", bundle.Private, []string{"etc/a", "etc/b"})
	same(t, "modes", []fs.FileMode{bundle.Files[0].Mode, bundle.Files[2].Mode}, []fs.FileMode{0o600, 0o644})
}

func TestAnImageFromSealos(t *testing.T) {
	payload := payloadOf(texts{"run.sh": ""})
	payload.Labels, payload.Entrypoint, payload.Cmd = nil, []string{"first"}, []string{"/bin/sh", "-c", "second"}
	bundle := prepare(t, payload, Inputs{})
	same(t, "mode", bundle.Files[0].Mode, 0o755)
	same(t, "commands", bundle.Commands, []string{"first", "second"})
	same(t, "replaced", Commands(payload, []string{"third"}), []string{"first", "third"})
}

func TestFingerprintFollowsWhatMatters(t *testing.T) {
	const payload, rebuilt = "sha256:1", "sha256:2"
	plain := Fingerprint("uid", payload, Inputs{})
	seen := []string{plain, Fingerprint("other", payload, Inputs{}), Fingerprint("uid", rebuilt, Inputs{})}
	for _, in := range []Inputs{
		{Env: Env{Given: clusterfile.Env{"A": "1"}}}, {Env: Env{Secrets: clusterfile.Env{"A": "\xff"}}}, {Env: Env{Secrets: clusterfile.Env{"A": "\xfe"}}},
		{Configs: []clusterfile.Config{config("f", "append", "1")}}, {Configs: []clusterfile.Config{config("f", "append", "2")}},
		{Configs: []clusterfile.Config{config("f", "insert", "2")}}, {Command: []string{"x"}},
	} {
		seen = append(seen, Fingerprint("uid", payload, in))
	}
	same(t, "distinct fingerprints", len(slices.Compact(slices.Sorted(slices.Values(seen)))), len(seen))
	same(t, "on another master", Fingerprint("uid", payload, Inputs{Env: Env{Supplied: clusterfile.Env{"SLIPWAY_NODE": "b"}}}), plain)
}

func TestOverlayChangesOnlyWhatTheBaseUses(t *testing.T) {
	base := payloadOf(texts{"bin/runc": "old", "bin/ctr": "old"})
	Overlay(base, prepare(t, payloadOf(texts{"bin/ctr": "old", "notes": "x"}), Inputs{}))
	same(t, "digest", base.Digest, "sha256:1")
	Overlay(base, prepare(t, payloadOf(texts{"bin/runc": "one", "cni/more": "one"}), Inputs{}), prepare(t, payloadOf(texts{"bin/runc": "two"}), Inputs{}))
	same(t, "files", contents(t, base.Files), texts{"bin/ctr": "old", "bin/runc": "two", "cni/more": "one"})
	if runc, _ := base.File("bin/runc"); base.Digest == "sha256:1" || runc.Mode != 0o755 {
		t.Errorf("digest %s, mode %o", base.Digest, runc.Mode)
	}
	for _, file := range base.Files {
		same(t, file.Path+" is overlaid", file.Overlaid, file.Path != "bin/ctr")
	}
}
