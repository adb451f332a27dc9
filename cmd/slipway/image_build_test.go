package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestBuildArgsKeepTheirText(t *testing.T) {
	t.Setenv("FROM_ENV", "e")
	args, err := parseBuildArgs([]string{"A=a=b, $(c)", "EMPTY=", "FROM_ENV", "SLIPWAY_NOT_SET"})
	if got := fmt.Sprint(args); err != nil || got != "map[A:a=b, $(c) EMPTY: FROM_ENV:e]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMirrorFlags(t *testing.T) {
	registries, err := parseMirrors([]string{"docker.io=http://127.0.0.1:1", "r.example=https://[::1]/v2/r", "docker.io=http://127.0.0.1:2"})
	if err != nil || len(registries) != 2 || fmt.Sprint(registries[0].Mirrors) != "[http://127.0.0.1:1 http://127.0.0.1:2]" {
		t.Errorf("got %v, %v", registries, err)
	}
	for _, entry := range []string{"docker.io", "=http://127.0.0.1", "docker.io=127.0.0.1:1", "docker.io/library=http://127.0.0.1", "docker.io=https://ops:secret@127.0.0.1"} {
		if _, err := parseMirrors([]string{entry}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", entry, err)
		}
	}
}
