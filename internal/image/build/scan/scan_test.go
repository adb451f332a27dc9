package scan

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type tree = map[string]string

func pod(images ...string) string {
	text := "kind: Pod\nspec:\n  containers:\n"
	for _, image := range images {
		text += "  - image: " + image + "\n"
	}
	return text
}

func chartFiles(dir, name string, more tree) tree {
	files := tree{
		dir + "/Chart.yaml":         "apiVersion: v2\nversion: 1.0.0\nappVersion: '7'\nname: " + name + "\n",
		dir + "/values.yaml":        "tag: ''\n",
		dir + "/templates/pod.yaml": pod(`"{{ .Chart.Name }}:{{ .Values.tag | default .Chart.AppVersion }}"`),
	}
	for path, content := range more {
		if path == dir+"/Chart.yaml" {
			content = files[path] + content
		}
		files[path] = content
	}
	return files
}

func with(a, b tree) tree {
	maps.Copy(a, b)
	return a
}

func packed(t *testing.T, files tree) string {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressor)
	for path, content := range files {
		if err := archive.WriteHeader(&tar.Header{Name: path, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(archive, content)
	}
	archive.Close()
	compressor.Close()
	return out.String()
}

func TestSearch(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	const dependencies = "dependencies: [{name: db, version: 1.0.0}, {name: cache, version: 1.0.0, condition: cache.enabled}]\n"
	for name, c := range map[string]struct {
		files                    tree
		images, warning, problem string
	}{
		"names are completed": {
			files:  tree{"manifests/a/b.yml": pod("a", "b:1"+digest, "r.example:5000/c:1", "docker.io/library/a:latest"), "manifests/notes.md": pod("no"), "other/a.yaml": pod("no")},
			images: "a:latest b" + digest + " r.example:5000/c:1",
		},
		"lists, JSON and every kind of container": {
			files: tree{"manifests/a.json": `{"kind":"List","items":[{"spec":{"jobTemplate":{"initContainers":[{"image":"a"}],"ephemeralContainers":[{"image":"b"}]}}}]}
				{"spec":{"volumes":[{"image":{"reference":"c:1"}}]}}`},
			images: "a:latest b:latest c:1",
		},
		"as people save them": {
			files:  tree{"manifests/a.yaml": "\ufeff---\r\n# note\r\n---\r\nx: &i a:1\r\ncontainers:\r\n- {image: *i, name: a, name: b}\r\n---\r\n", "manifests/._a.yaml": "\x00"},
			images: "a:1",
		},
		"custom resources": {
			files: tree{"manifests/a.yaml": "kind: Database\nmetadata: {labels: {image: 'no:1'}}\nspec: {image: 'a:1', icon: {image: img/logo.png}, web: {image: 'https://x.example/a'}, b: {image: r.example/b}}\n" +
				"---\nkind: ConfigMap\ndata: {image: 'no:2'}"},
			images: "a:1", warning: `"r.example/b" has no tag`,
		},
		"a placeholder":       {files: tree{"manifests/a.yaml": pod("$IMAGE", "a:1")}, images: "a:1", warning: `"$IMAGE" is not the name of an image`},
		"broken YAML":         {files: tree{"manifests/a.yaml": "a: 1\n---\nb: [\n"}, problem: "manifests/a.yaml: document 2"},
		"a misnamed template": {files: tree{"manifests/a.yaml": "{{ if .A }}\n" + pod("a:1")}, images: "a:1", warning: "does not end in .tmpl"},
		"kustomize":           {files: tree{"manifests/kustomization.yaml": "resources: [a.yaml]\nimages: [{name: a, newTag: '2'}]", "manifests/a.yaml": pod("a")}, images: "a:2"},
		"a template": {
			files:  tree{"manifests/a.yaml.tmpl": pod("a:{{ .TAG }}", `b:{{ .B | default "3" }}`, "c:{{ .Env.TAG }}") + "x: {{ .PASSWORD | b64enc }}", "manifests/a.yaml": pod("replaced")},
			images: "a:2 b:3 c:2",
		},
		"a name that only apply knows": {files: tree{"manifests/a.yaml.tmpl": pod("a:{{ .LATER }}", "b")}, images: "b:latest", warning: `"a:?" is not known until apply`},
		"a branch that apply may take": {files: tree{"manifests/a.yaml.tmpl": "{{ if .GPU }}\n" + pod("a:1", "b:{{ .TAG }}") + "# image: no:1\n{{ end }}"}, images: "a:1 b:2"},
		"a branch that ENV rules out":  {files: tree{"manifests/a.yaml.tmpl": "{{ if eq .TAG \"1\" }}\n" + pod("a:1") + "{{ end }}"}},
		"a stand-in that fails": {
			files:  tree{"manifests/a.yaml.tmpl": "ip: {{ ipAt .CIDR 1 }}\n" + pod("a", `"b:{{ .TAG }}"`, "{{ .LATER }}")},
			images: "a:latest b:2", warning: "not known until apply",
		},
		"a broken template": {files: tree{"manifests/a.yaml.tmpl": "\n{{ if .A }}"}, problem: "manifests/a.yaml.tmpl: line 2: not a valid template"},
		"a list":            {files: tree{"images/shim/a": "# note\r\n a:1 \t# why\r\n\r\nb", "images/shim/.DS_Store": "\x00"}, images: "a:1 b:latest"},
		"a broken list":     {files: tree{"images/shim/a": "\na:1 b:2"}, problem: "images/shim/a:2"},
		"a chart with hooks and values": {
			files: chartFiles("charts/shop", "web", tree{
				"charts/shop.values.yaml":         "tag: '8'",
				"charts/shop/templates/hook.yaml": "metadata: {annotations: {helm.sh/hook: pre-install}}\nx: {{ required `give it` .Values.password }}{{ lookup `v1` `Secret` `a` `b` | len }}\n" + pod("hook:1"),
				"charts/shop/templates/NOTES.txt": "not: [yaml", "charts/shop/templates/.pod.yaml.swp": "{{",
				"charts/shop/.helmignore": "old/\n", "charts/shop/templates/old/a.yaml": pod("old"),
			}),
			images: "hook:1 web:8",
		},
		"subcharts": {
			files: with(chartFiles("charts/web", "web", tree{
				"charts/web/Chart.yaml": dependencies, "charts/web.values.yaml": "db: {tag: '9'}\ncache: {enabled: false}",
				"charts/web/charts/db-1.0.0.tgz": packed(t, chartFiles("db", "db", nil)),
			}), chartFiles("charts/web/charts/cache", "cache", nil)),
			images: "db:9 web:7",
		},
		"a packed chart": {
			files:  tree{"charts/web-1.0.0.tgz": packed(t, chartFiles("web", "web", nil)), "charts/web.values.yaml": "tag: '8'", "charts/wbe.values.yaml": ""},
			images: "web:8", warning: "charts/wbe.values.yaml: no chart",
		},
		"a missing subchart": {files: chartFiles("charts/web", "web", tree{"charts/web/Chart.yaml": dependencies}), problem: "helm dependency build"},
		"a failing chart":    {files: chartFiles("charts/web", "web", tree{"charts/web/templates/a.yaml": "{{ .Values.a.b }}"}), problem: "go in charts/web.values.yaml"},
		"a broken archive":   {files: tree{"charts/web.tgz": "text"}, problem: "charts/web.tgz: "},
	} {
		t.Run(name, func(t *testing.T) {
			got := Search(t.Context(), filesOf(c.files), Options{Env: []string{"TAG=2"}})
			wantNames(t, got.Images, c.images)
			wantOne(t, got.Warnings, c.warning)
			wantOne(t, got.Problems, c.problem)
		})
	}
}

func filesOf(contents tree) Files {
	files := Files{}
	for path, content := range contents {
		files[path] = File{Size: int64(len(content)), Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
	}
	return files
}

func wantNames(t *testing.T, images []Found, want string) {
	t.Helper()
	var names []string
	for _, found := range images {
		names = append(names, strings.TrimPrefix(found.Name, "docker.io/library/"))
	}
	if diff := cmp.Diff(want, strings.Join(names, " ")); diff != "" {
		t.Error(diff)
	}
}

func TestChartsSeeARealCluster(t *testing.T) {
	ifServed := func(api, image string) string {
		return "{{ if .Capabilities.APIVersions.Has `" + api + "` }}" + pod(image) + "{{ end }}\n---\n"
	}
	files := filesOf(chartFiles("charts/web", "web", tree{"charts/web/templates/pod.yaml": ifServed("batch/v1/CronJob", "cron:1") +
		ifServed("apiextensions.k8s.io/v1/CustomResourceDefinition", "crd:1") + ifServed("batch/v1beta1", "old:1") +
		ifServed("resource.k8s.io/v1", "new:1") + pod("kubectl:{{ .Capabilities.KubeVersion.Version }}")}))
	wantNames(t, Search(t.Context(), files, Options{}).Images, "crd:1 cron:1 kubectl:"+DefaultKubeVersion()+" new:1")
	wantNames(t, Search(t.Context(), files, Options{KubeVersion: "1.31"}).Images, "crd:1 cron:1 kubectl:v1.31.0")
}

func TestCommands(t *testing.T) {
	files := chartFiles("charts/web", "web", tree{
		"charts/web/templates/board.yaml": "{{ if .Values.board }}" + pod("board:1") + "{{ end }}",
		"etc/v.yaml.tmpl":                 "tag: '{{ .TAG }}'",
		"etc/tag":                         "5",
		"deploy/base/a.yaml":              pod("placeholder", "side:1"),
		"deploy/base/kustomization.yaml":  "resources: [a.yaml]",
		"deploy/live/kustomization.yaml": "resources: [../base]\nimages: [{name: placeholder, newName: r.example:5000/a, newTag: v2}]\n" +
			"patches: [{patch: '[{op: replace, path: /spec/initContainers/0/image, value: init}]'}]",
		"deploy/far/kustomization.yaml": "resources: ['https://r.example/a?token=1', .]",
		"deploy/env.yaml":               pod("env:${TAG}"),
		"scripts/lib.sh":                "retry() { until \"$@\"; do sleep 1; done; }\n: ${NAME:=web}",
		"scripts/install.sh": "#!/bin/bash\r\n" + `cd "$(dirname "${BASH_SOURCE[0]}")"; . ./lib.sh
			options=(--wait)
			if [ "$MODE" = full ]; then options+=(--set board=true); fi
			case $MODE in a) tag=$1 ;; *) tag=${OTHER:-4} ;; esac
			retry helm upgrade -i "$NAME" "../charts/$NAME" "${options[@]}" --set tag=$tag $HELM_OPTS`,
		"bin/tool": "\x7fELF\x00",
		"loop.sh":  "f() { f; f; f; }; f",
	})
	const helm = "helm -n a upgrade --install web charts/web "
	for line, want := range map[string]struct{ images, warning string }{
		helm + "--set board=true,tag=3":                                {images: "board:1 web:3"},
		helm + "--set-string=tag=$(TAG)":                               {images: "web:2 web:7"},
		helm + `--set tag=4 --set-json '{"board": true, "tag": "3"}'`:  {images: "board:1 web:4"},
		helm + `--set-json board=true --set-file tag=etc/tag`:          {images: "board:1 web:5"},
		helm + "-f etc/v.yaml":                                         {images: "web:2"},
		helm + "-f - <<EOF\nboard: true\nEOF":                          {images: "board:1 web:7"},
		"echo 'board: 1' >/tmp/v; " + helm + "-f /tmp/v":               {images: "board:1 web:7"},
		"helm template charts/web --set tag=1 | kubectl apply -f -":    {images: "web:1"},
		"bash -e scripts/install.sh 3":                                 {images: "board:1 web:3 web:4 web:7"},
		`sh -c "sudo ./scripts/install.sh 4"`:                          {images: "board:1 web:4 web:7"},
		"kubectl run a --image a:1 -- x --image=no; kubectl logs -f a": {images: "a:1 web:7"},
		"for i in a b; do kubectl create deploy $i --image=$i:1; done": {images: "a:1 b:1 web:7"},
		"kubectl -n a set image deploy/a c=a:2 '*=b'":                  {images: "a:2 b:latest web:7"},
		`kubectl patch po a -p '{"containers": [{"image": "a"}]}'`:     {images: "a:latest web:7"},
		"kubectl apply -f - <<EOF\n" + pod("a:$TAG") + "EOF":           {images: "a:2 web:7"},
		"envsubst <deploy/env.yaml | kubectl apply -f -":               {images: "env:2 web:7"},
		"cd deploy && kubectl apply -f base/a*.yaml":                   {images: "placeholder:latest side:1 web:7"},
		"kubectl apply -k deploy/live":                                 {images: "init:latest side:1 web:7 r.example:5000/a:v2"},
		helm + "--set tag=$(date)":                                     {warning: `"web:?" is not known`},
		helm + "--values=/etc/v.yaml":                                  {"web:7", "--values /etc/v.yaml;"},
		helm + "$(cat /etc/options)":                                   {"web:7", "what follows the chart"},
		"helm install a oci://r.example/a":                             {"web:7", "the chart of helm install a URL;"},
		"kubectl apply -f https://r.example/a?token=1":                 {"web:7", "-f URL;"},
		"sed s/a/b/ deploy/env.yaml | kubectl apply -f -":              {"web:7", "what is piped"},
		"kubectl apply -k absent":                                      {"web:7", "-k absent;"},
		"python3 bin/tool":                                             {"web:7", "what python3 does"},
		"bin/tool install; bin/tool status; apt-get install a":         {"web:7", "what tool does"},
		"kubectl run a --image own --image-pull-policy Never":          {images: "web:7"},
		"sh loop.sh": {"web:7", "too long to follow"},
	} {
		t.Run(line, func(t *testing.T) {
			got := Search(t.Context(), filesOf(files), Options{Commands: []string{line}, Env: []string{"TAG=2"}})
			wantNames(t, got.Images, want.images)
			wantOne(t, append(got.Warnings, got.Problems...), want.warning)
		})
	}
	far := Search(t.Context(), filesOf(files), Options{Commands: []string{"kustomize build deploy/far"}})
	if len(far.Warnings) != 2 || strings.Contains(far.Warnings[0], "token") {
		t.Errorf("got %q", far.Warnings)
	}
	wantOne(t, Search(t.Context(), filesOf(tree{"charts/web.values.yaml.tmpl": ""}), Options{}).Warnings, "never rendered")
}

func TestMentions(t *testing.T) {
	got := Search(t.Context(), filesOf(tree{"manifests/a.yaml": `
containers:
- image: own:1
  args: [--helper-image=docker.io/library/a:1, --image, "b:2", --image=own:1, --listen=0.0.0.0:80, "db:5432", --taint=k.example/a:NoSchedule]
  env:
  - {name: RELATED_IMAGE_C, value: "c:16"}
  - {name: HELPER, value: "r.example/d:v1"}
  - {name: IMAGE_REGISTRY, value: "r.example:5000"}
  - {name: IMAGE_SERVICE, value: "thumbs:8080"}
  - {name: URL, value: "http://r.example/a:1"}
sidecarImage: e:1.2
backup: {image: {registry: r.example, repository: f, tag: 3}}
images: {one: "g:1"}
template: {metadata: {annotations: {mesh.example/proxyImage: "h:1", note: "team/no:1.0"}}}
---
kind: ConfigMap
data:
  image: i:1
  pod.yaml: "containers:\n- image: j\n"
  settings.json: '{"helper": {"repository": "team/k", "tag": "1.0"}, "image": "logo.png", "at": "db:5432"}'
  versions: "3.7=r.example/l:3.7\n3.8=r.example/l:3.8"
---
kind: CustomResourceDefinition
spec: {properties: {image: {default: "m:1", description: "such as team/no:1.0"}}}
---
kind: Secret
stringData: {image: "user:password"}
`}), Options{Commands: []string{"crictl pull team/n:1.0; kubectl set env deploy/a IMAGE=o:1; chown a:b c"}})
	wantNames(t, got.Images, "own:1")
	wantNames(t, got.Mentions, "a:1 b:2 c:16 e:1.2 g:1 h:1 i:1 j:latest m:1 o:1 docker.io/team/k:1.0 docker.io/team/n:1.0 r.example/d:v1 r.example/f:3 r.example/l:3.7 r.example/l:3.8")
}

func wantOne(t *testing.T, got []string, want string) {
	t.Helper()
	if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestIgnored(t *testing.T) {
	ignored, err := ParseIgnored("# note\na\nb:*\nr.example/*\n")
	if err != nil {
		t.Fatal(err)
	}
	for written, want := range map[string]bool{
		"docker.io/library/a:latest": true, "a:1": false, "b:1": true, "docker.io/b": true, "team/b:1": false, "r.example/x/y:1": true, "rxexample.org/x:1": false,
	} {
		if name, _ := fullName(written); ignored.Has(Found{Name: name, Written: written}) != want {
			t.Errorf("%s: want %v", written, want)
		}
	}
	if _, err := ParseIgnored("a\nNot An Image"); err == nil || !strings.Contains(err.Error(), ".sealignore:2") {
		t.Errorf("got %v", err)
	}
}
