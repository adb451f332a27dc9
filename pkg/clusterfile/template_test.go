package clusterfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func valueFiles(t *testing.T, texts ...string) (paths []string) {
	t.Helper()
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "values.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func mustLoadWith(t *testing.T, text string, opts LoadOptions) *Clusterfile {
	t.Helper()
	c, err := Load(strings.NewReader(text), opts)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return c
}

func TestValuesMergeAsInHelm(t *testing.T) {
	t.Setenv("SLIPWAY_TEST_SITE", "north")
	c := mustLoadWith(t, withSpec("env:",
		`{{- range $name, $value := .Values.env }}`, `- {{ $name }}={{ $value }}`, `{{- end }}`,
		`- LIST={{ join "+" .Values.list }}`, `- SITE={{ env "SLIPWAY_TEST_SITE" }}`, `- GONE={{ .Values.gone | default "yes" }}`,
		`{{- if .Values.debug }}`, `- DEBUG=1`, `{{- end }}`,
	), LoadOptions{
		ValueFiles: valueFiles(t,
			"env: {A: first, B: first, C: first}\nlist: [a, b]\ngone: here\ndebug: true\n",
			"\uFEFFenv: {B: second, PIN: 0123, VERSION: 1.30, BIG: 10000000}\r\nlist: [c]\r\ngone: null\r\ndebug: no\r\n"),
		Set: []string{`env.C=x\,y,env.D=4`, "list[1]=d"},
	})
	same(t, Env{
		"A": "first", "B": "second", "C": "x,y", "D": "4", "PIN": "0123", "VERSION": "1.30", "BIG": "10000000",
		"LIST": "c+d", "SITE": "north", "GONE": "yes",
	}, c.Spec.Env)
}

func TestWhichFilesAreRendered(t *testing.T) {
	const env = "  env: ['A={{ print 1 }}']\n"
	const quotesSealos = "---\napiVersion: slipway/v1\nkind: Config\nmetadata: {name: c}\nspec:\n  path: a\n  data: |\n    apiVersion: apps.sealos.io/v1beta1\n"
	for _, tc := range []struct {
		text string
		set  []string
		want string
	}{
		{sealosFile + env, nil, "1"},
		{sealerFile + env, nil, "{{ print 1 }}"},
		{sealerFile + "  env: ['A={{ .Values.a }}']\n", nil, "{{ .Values.a }}"},
		{sealerFile + env, []string{"a=b"}, "1"},
		{minimal + env, nil, "{{ print 1 }}"},
		{minimal + env + quotesSealos, nil, "{{ print 1 }}"},
		{minimal + env + "# not an action: .Values\n", nil, "{{ print 1 }}"},
		{minimal + env, []string{"a=b"}, "1"},
		{minimal + "  env: ['A={{ default 2 .Values.a }}']\n", nil, "2"},
	} {
		same(t, tc.want, mustLoadWith(t, tc.text, LoadOptions{Set: tc.set}).Spec.Env["A"])
	}
}

func TestRefusedTemplates(t *testing.T) {
	const longer = "env:\n  {{- range until (.Values.n | default 9) }}\n  - A{{ . }}=b\n  {{- end }}"
	checkRefusals(t, []refusal{
		{edited("demo", "{{ .Values.name }}"), 3, ".Values.name"},
		{withSpec("{{- if .Values.x }}"), 8, "EOF"},
		{sealosFile + "  env: ['A={{ .B }}']\n", 7, `write {{ "{{" }}`},
		{withSpec(longer, "swap: maybe"), 11, "spec.swap"},
		{withSpec(longer, "\tswap: off"), 11, "a tab in its indentation"},
		{withSpec(`env: [{{ repeat 2000000 (.Values.x | default "a") }}]`), 0, "limit"},
	})
}

func TestRefusedValues(t *testing.T) {
	for want, opts := range map[string]LoadOptions{
		"values.yaml:2: duplicate key":           {ValueFiles: valueFiles(t, "a: 1\na: 2\n")},
		"values.yaml:1: a values file must hold": {ValueFiles: valueFiles(t, "- a\n")},
		"larger than the limit":                  {ValueFiles: valueFiles(t, strings.Repeat("#", maxFileBytes+1))},
		"absent.yaml: cannot be read":            {ValueFiles: []string{"absent.yaml"}},
		"--values: takes a file, not a URL":      {ValueFiles: []string{"http://127.0.0.1:1/hush"}},
		"--set: number 2 must be key=value":      {Set: []string{"a=b", "pin=1,hush"}},
	} {
		_, err := Load(strings.NewReader(minimal), opts)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEnvOfTheCommandLineWins(t *testing.T) {
	env, err := ParseEnv([]string{"A=lost", "A=a=b,c; $(d)", "PodCIDR=10.9.0.0/16"})
	if err != nil {
		t.Fatal(err)
	}
	c := mustLoadWith(t, strings.Replace(sealerFile, "roles:", "env: [A=group, B=group], roles:", 1)+"  env: [A=spec]\n", LoadOptions{Env: env})
	same(t, Env{"A": "a=b,c; $(d)", "PodCIDR": "10.9.0.0/16"}, c.Spec.Env)
	same(t, Env{"A": "a=b,c; $(d)", "B": "group", "PodCIDR": "10.9.0.0/16"}, c.Hosts()[0].Env)
	same(t, "10.9.0.0/16", c.Spec.Network.PodSubnet)
}

func TestOnlySealosTakesAnUnsetVariableForAnEmptyDefault(t *testing.T) {
	const env = "  env: ['A={{ .Values.a | default (env `SLIPWAY_NOT_SET`) }}']\n"
	same(t, Env{"A": ""}, mustLoad(t, sealosFile+env).Spec.Env)
	if _, err := Load(strings.NewReader(minimal+env), LoadOptions{}); err == nil || !strings.Contains(err.Error(), "SLIPWAY_NOT_SET is not set") {
		t.Errorf("got %v", err)
	}
}

func TestActionsInAFileThatIsNotRendered(t *testing.T) {
	const data = "a: {{ .values.pw }}\nb: 1\n"
	c := mustLoad(t, withSpec("env:", `- A={{ env "PW" }}`, `- "B={{ .values.pw }}"`, `- 'C={"a":{"b":1}}'`)+
		document(kindConfig, "c", `{path: a, data: "a: {{ .values.pw }}\nb: 1\n"}`))
	same(t, `{{ env "PW" }}`, c.Spec.Env["A"])
	if notices := c.Notices(); len(notices) != 2 || !strings.Contains(notices[0], "stays as it is written") {
		t.Errorf("got %q", notices)
	}
	same(t, 0, len(reload(t, c).Notices()))

	for data, readable := range map[string]bool{data: true, "{{ .A }}": true, "a: {{ .Values.a }}\nb: 1\n": false} {
		c.Configs[0].Spec.Data = data
		text, err := c.Commented()
		if err != nil {
			t.Fatal(err)
		}
		same(t, readable, strings.Contains(string(text), "{{"))
		same(t, readable && strings.Contains(data, "\n"), strings.Contains(string(text), "data: |"))
		again := mustLoad(t, string(text))
		same(t, data, again.Configs[0].Spec.Data)
		same(t, c.Spec.Env, again.Spec.Env)
		same(t, 0, len(again.Notices()))
	}
}
