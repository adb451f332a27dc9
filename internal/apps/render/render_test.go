package render

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"
)

const secret = "hunter2"

func sample() map[string]any {
	return map[string]any{
		"Name": "shop", "Empty": "", "Password": secret,
		"Env": map[string]string{"PORT": "80"},
		"Values": map[string]any{
			"count": 3, "ratio": 2.0, "off": false, "null": nil,
			"ips": []any{"a", "b"}, "holes": []any{nil},
			"ssh": map[string]any{"user": "ops"},
		},
	}
}

func getenv(name string) (string, bool) {
	value, ok := map[string]string{"HOME": "/home/ops", "BLANK": ""}[name]
	return value, ok
}

func checkResults(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got, err := Text("app.tmpl", text, sample(), Options{Getenv: getenv}); err != nil || got != want {
			t.Errorf("%s\ngot %q, %v\nwant %q", text, got, err, want)
		}
	}
}

// checkErrors puts each template on line 2.
func checkErrors(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got, err := Text("app.tmpl", "first\r\n"+text+"\nlast", sample(), Options{Getenv: getenv})
		if _, ok := errors.AsType[*Error](err); !ok || got != "" {
			t.Errorf("%s\ngot %.80q, %v", text, got, err)
		} else if m := err.Error(); !strings.HasPrefix(m, "app.tmpl:2: ") || !strings.Contains(m, want) || strings.Contains(m, secret) {
			t.Errorf("%s\ngot  %s\nwant %s", text, m, want)
		}
	}
}

func TestFunctions(t *testing.T) {
	checkResults(t, map[string]string{
		"":                     "",
		"plain }} text\r\n":    "plain }} text\r\n",
		`{{ "{{" }} {{/* */}}`: "{{ ",
		`{{ .Env.PORT }}{{ .Empty }} {{ .Values.off }}`:                          "80 false",
		`{{ hasKey .Env "PORT" }} {{ index .Values "ips" 1 }}`:                   "true b",
		`{{ .Values.ips | toYaml | nindent 2 }}`:                                 "\n  - a\n  - b",
		`{{ (fromYaml "a: {b: 1}").a.b }} {{ fromYamlArray "[x]" }}`:             "1 [x]",
		`{{ toJson .Values.ssh }} {{ (fromJson "{\"a\":2}").a }}`:                `{"user":"ops"} 2`,
		`{{ fromJsonArray "[1,2]" | len }}`:                                      "2",
		`{{ toToml .Values.ssh }}`:                                               "user = 'ops'\n",
		`{{ ipNet "10.96.1.7/22" }} {{ ipNet "FD00::5/64" }}`:                    "10.96.0.0/22 fd00::/64",
		`{{ ipAt "10.96.1.7/22" 10 }} {{ ipAt "10.96.0.0/22" 1023 }}`:            "10.96.0.10 10.96.3.255",
		`{{ ipAt "fd00:10::/108" 65546 }}`:                                       "fd00:10::1:a",
		`{{ env "HOME" }}{{ env "BLANK" }} {{ expandenv "${HOME}/x" }}`:          "/home/ops /home/ops/x",
		`{{ required "give a name" .Name }} {{ required "m" .Values.off }}`:      "shop false",
		`{{ (semver "1.34.3").Minor }} {{ (toDate "2006" "2020").Format "06" }}`: "34 20",
		`{{ repeat .Values.ratio "x" }} {{ eq .Values.ratio 2 }} {{ seq 3 }}`:    "xx true 1 2 3",
	})
}

func TestTemplatesMayDealWithWhatIsNotSet(t *testing.T) {
	checkResults(t, map[string]string{
		`{{ .X | default "d" }} {{ default 1 .Values.a.b }} {{ .Values.null.x | default 2 }}`:   "d 1 2",
		`{{ .X | upper | default "d" | quote }}`:                                                `"d"`,
		`{{ $x := .X }}{{ $x | default "d" }}`:                                                  "d",
		`{{ coalesce .X .Empty .Name }} {{ empty $.X.y }}`:                                      "shop true",
		`{{ dig "a" "b" "d" .Values }} {{ dig "a" "d" .X }} {{ dig "PORT" "d" .Env }}`:          "d d 80",
		`{{ if .X }}a{{ else if .Y.z }}b{{ else }}c{{ end }}`:                                   "c",
		`{{ with .X }}a{{ else }}b{{ end }}`:                                                    "b",
		`{{ range $i, $v := .X }}a{{ else }}b{{ end }}`:                                         "b",
		`{{ range splitList "," .X }}a{{ end }}`:                                                "",
		`{{ or .X "d" }} {{ not .X }} {{ and .Empty .X }}`:                                      "d true ",
		`{{ if eq .X "a" }}a{{ end }}{{ if ne .X "a" }}b{{ end }}`:                              "b",
		`{{ if eq (env "X") "" }}a{{ end }}{{ if lt (len .X) 1 }}b{{ end }}`:                    "ab",
		`{{ if hasKey .X "a" }}a{{ end }}{{ kindIs "invalid" .X }}`:                             "true",
		`{{ index .Env "X" | default "d" }} {{ env "X" | default "e" }}`:                        "d e",
		`{{ default .X .Name }}`:                                                                "shop",
		`{{ if false }}{{ .X }}{{ end }}`:                                                       "",
		`{{ define "t" }}{{ . | default "d" }}{{ end }}{{ template "t" .X }}{{ template "t" }}`: "dd",
	})
}

func TestWhatIsNotSetIsAnError(t *testing.T) {
	checkErrors(t, map[string]string{
		`{{ .X }}`:                                              ".X is not set",
		`{{ .name }}`:                                           `.name is not set; did you mean "Name"?`,
		`{{ .X | quote }}`:                                      ".X is not set",
		`{{ printf "%s-%s" .Name .X }}`:                         ".X is not set",
		`{{ .Values.a.b }}`:                                     ".Values.a.b is not set",
		`{{ .Values.null }}`:                                    ".Values.null is not set",
		`{{ .Env.X }}`:                                          ".Env.X is not set",
		`{{ .Password.x }}`:                                     ".Password.x is not set",
		`{{ (.Values).x }}`:                                     "(.Values).x is not set",
		`{{ range .Values.ips }}{{ $.X }}{{ end }}`:             "$.X is not set",
		`{{ range .Values.holes }}{{ . }}{{ end }}`:             ". is not set",
		`{{ range list .Name .X }}{{ end }}`:                    ".X is not set",
		`{{ with .Values.ssh }}{{ .port }}{{ end }}`:            ".port is not set",
		`{{ define "t" }}{{ .X }}{{ end }}{{ template "t" . }}`: ".X is not set",
		`{{ block "b" . }}{{ .X }}{{ end }}`:                    ".X is not set",
		`{{ index .Env "X" }}`:                                  `index .Env "X" is not set`,
		`{{ index .Env .Password }}`:                            "index .Env .Password is not set",
		`{{ index .Values.ips 2 }}`:                             "index .Values.ips 2 is not set",
		`{{ env "X" }}`:                                         "the environment variable X is not set",
		`{{ expandenv "$HOME/$X" }}`:                            "the environment variable X is not set",
		`{{ $x := .X }}{{ $x }}`:                                ".X is not set",
		`{{ $_ := set . "a" .X }}`:                              ".X is not set",
		`{{ .X | default (env "Y") }}`:                          "the environment variable Y is not set",
		`{{ .X | default .Y }}`:                                 ".Y is not set",
		`{{ or .X .Y }}`:                                        ".Y is not set",
		`{{ coalesce .X .Y }}`:                                  "coalesce .X .Y is not set",
		`{{ eq .X "a" }}`:                                       ".X is not set",
		`{{ toYaml .X | indent 2 }}`:                            ".X is not set",
		`{{ len .X }}`:                                          ".X is not set",
		`{{ required "give X" .X }}`:                            ".X is not set: give X",
		`{{ required "fill it" .Empty }}`:                       "fill it",
	})
}

func TestErrorsShowNoValue(t *testing.T) {
	checkErrors(t, map[string]string{
		`{{ range .Password }}{{ end }}`:      "needs a list",
		`{{ semver .Password }}`:              "semver .Password: failed",
		`{{ mustToDate "2006" .Password }}`:   "failed",
		`{{ first .Password }}`:               "failed",
		`{{ fromJson .Password }}`:            "not JSON",
		`{{ fromYaml .Password }}`:            "not YAML",
		`{{ ipNet .Password }}`:               "needs one subnet",
		`{{ ipAt "10.0.0.0/30" 4 }}`:          "no address of that number",
		`{{ ipAt "::/0" -1 }}`:                "no address of that number",
		`{{ repeat .Password "x" }}`:          "argument 1 must be of type int, not string",
		`{{ upper }}`:                         "wrong number of arguments",
		`{{ eq .Password 1 }}`:                "cannot compare string with int",
		`{{ .Password 1 }}`:                   "not a function",
		`{{ env .Password }}`:                 "is not set",
		`{{ fail "too few" }}`:                "too few",
		`{{ fail (print "bad " .Password) }}`: `stops at fail (print "bad " .Password)`,
		`{{ template "none" }}`:               `template "none" not defined`,
		`{{ nope }}`:                          `function "nope" not defined`,
		`{{ _call 0 }}`:                       `function "_call" not defined`,
		`{{ getHostByName "localhost" }}`:     `function "getHostByName" not defined`,
	})
}

func TestRunawayTemplatesFail(t *testing.T) {
	checkErrors(t, map[string]string{
		`{{ repeat 99999999999 "x" }}`:                                  "16 MiB",
		`{{ indent 99999999999 "x" }}`:                                  "16 MiB",
		`{{ until 99999999999 }}`:                                       "16 MiB",
		`{{ untilStep 0 -99999999999 -1 }}`:                             "16 MiB",
		`{{ seq 99999999999 }}`:                                         "16 MiB",
		`{{ range 99999999999 }}{{ end }}`:                              "1,000,000 rounds",
		`{{ set . "self" . }}`:                                          "contains itself",
		`{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}`:  "16 MiB",
		`{{ define "t" }}{{ template "t" }}{{ end }}{{ template "t" }}`: "maximum template depth",
	})
	_, err := Text("app.tmpl", `{{ range 17 }}{{ repeat 1048576 "x" }}{{ end }}`, nil, Options{})
	if err == nil || !strings.HasPrefix(err.Error(), "app.tmpl: the result exceeds the limit of 16 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestTheProcessEnvironmentIsHidden(t *testing.T) {
	t.Setenv("TOKEN", secret)
	got, err := Text("t", `{{ env "TOKEN" | default "a" }}{{ expandenv "$TOKEN" | default "b" }}`, nil, Options{})
	if got != "ab" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheDataIsLeftAlone(t *testing.T) {
	data := sample()
	if _, err := Text("t", `{{ $_ := set .Values.ssh "user" "x" }}{{ $_ := unset .Env "PORT" }}`, data, Options{}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sample(), data); diff != "" {
		t.Error(diff)
	}
}

// Whatever renders here and in text/template must give the same text in both.
func TestAgreesWithTextTemplate(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	var value func(depth int) string
	value = func(depth int) string {
		if depth == 0 || random.IntN(3) == 0 {
			return pick("$.Name", "$.Empty", "$.Password", "$.Values.count", "$.Values.off", "$.Values.ips", "$.Values.ssh", ".", `"s"`, "2", "list")
		}
		a, b := value(depth-1), value(depth-1)
		return "(" + pick(
			pick("quote", "upper", "len", "not", "empty", "toJson", "first", "int", "html")+" "+a,
			pick("default", "and", "or", "eq", "ne", "lt", "list", "print", "index", "add", "coalesce")+" "+a+" "+b,
			a+" | "+pick("default", "or", "eq", "cat")+" "+b,
		) + ")"
	}
	agreed := 0
	for range 1500 {
		text := "{{ " + pick("if", "with") + " " + value(2) + " }}{{ " + value(3) + " }}{{ else }}{{ $v := " + value(2) + " }}{{ $v }}{{ end }}"
		data := sample()
		delete(data["Values"].(map[string]any), "null")
		var want strings.Builder
		failure := template.Must(template.New("").Funcs(sprig.TxtFuncMap()).Parse(text)).Execute(&want, data)
		got, err := Text("t", text, data, Options{})
		switch {
		case err != nil && strings.Contains(err.Error(), secret), strings.Contains(got, "<no value>"):
			t.Errorf("%s\ngot %q, %v", text, got, err)
		case failure != nil || err != nil && strings.Contains(err.Error(), "is not set"):
		case err != nil || got != want.String():
			t.Errorf("%s\ngot %q, %v\nwant %q", text, got, err, want.String())
		default:
			agreed++
		}
	}
	if agreed < 500 {
		t.Errorf("only %d templates rendered", agreed)
	}
}
