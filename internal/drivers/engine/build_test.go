package engine

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheDefaultImageIsBuiltNotPulled(t *testing.T) {
	e, fake := connected(t)
	fake.images[defaultBuildFrom] = "sha256:debian"
	fake.buildOutput = `{"stream": "Step 1"}{"stream": "/5\n\u001b[91mslow\r\n\u001b[0m"}{"aux": {"ID": "sha256:built"}}{"stream": "end"}`
	t.Setenv("http_proxy", "http://proxy.example:3128")
	const mirror = "http://mirror.example/$(id)';"

	var lines []string
	id, err := e.EnsureImage(t.Context(), DefaultNodeImage, ImageOptions{AptMirror: mirror, Log: func(line string) { lines = append(lines, line) }})
	must(t, err)
	if id != "sha256:built" || string(fake.received["Dockerfile"]) != nodeDockerfile || fake.buildQuery.Get("forcerm") != "1" {
		t.Errorf("built %s with %v", id, fake.buildQuery)
	}
	var args map[string]string
	must(t, json.Unmarshal([]byte(fake.buildQuery.Get("buildargs")), &args))
	want := map[string]string{"BASE": "sha256:debian", "APT_MIRROR": mirror, "HTTP_PROXY": "http://proxy.example:3128", "http_proxy": "http://proxy.example:3128"}
	if diff := cmp.Diff(want, args) + cmp.Diff([]string{"Step 1/5", "slow", "end"}, lines); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedBuildShowsTheEndOfItsOutput(t *testing.T) {
	const failure = `"The command '/bin/sh -c printf 'deb' >x' returned a non-zero code: 100"`
	for _, end := range []string{`{"error": ` + failure + `}`, `{"errorDetail": {"message": ` + failure + `}}`} {
		e, fake := connected(t)
		fake.images[defaultBuildFrom] = "sha256:debian"
		fake.buildOutput = strings.Repeat(`{"stream": "noise\n"}`, 100) + `{"stream": " ---> 37f6\nE: no mirror"}` + end
		_, err := e.BuildNodeImage(t.Context(), "other:1", ImageOptions{})
		wantError(t, err, "build other:1: The command returned a non-zero code: 100\n", "\n  E: no mirror\n", "aptMirror")
		if n := strings.Count(err.Error(), "noise"); n != tailLines-1 {
			t.Errorf("%d lines of noise", n)
		}
	}
}

func TestBadBuildSettingsAreRefusedAtOnce(t *testing.T) {
	for want, opts := range map[string]ImageOptions{
		"must be one URL":      {AptMirror: "http://mirror.example/debian sid main"},
		"like http://":         {AptMirror: "mirror.example"},
		"holds a login":        {AptMirror: "http://ops:s3cret@mirror.example"},
		"cannot be built from": {BuildFrom: DefaultNodeImage},
	} {
		e, fake := connected(t)
		_, err := e.EnsureImage(t.Context(), DefaultNodeImage, opts)
		wantError(t, err, want)
		if fake.received != nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%v, after sending %d files", err, len(fake.received))
		}
	}
}

func TestTheBuildSharesTheHostsNetworkOnlyToReachLoopback(t *testing.T) {
	for _, tt := range []struct{ mirror, proxy, want string }{
		{"", "", ""},
		{"http://mirror.example", "http://proxy.example", ""},
		{"http://127.0.0.1:8000/debian", "", "host"},
		{"", "http://localhost:3128", "host"},
	} {
		isolate(t)
		t.Setenv("HTTP_PROXY", tt.proxy)
		if got := buildOptions("node:1", "base", tt.mirror).NetworkMode; got != tt.want {
			t.Errorf("%+v: network is %q", tt, got)
		}
	}
}
