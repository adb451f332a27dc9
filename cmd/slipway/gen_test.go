package main

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/slipway/slipway/internal/image/base"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// sealosAt is a sealos file, and a template, whose one host is at an address.
func sealosAt(address string) string {
	return "apiVersion: apps.sealos.io/v1beta1\nkind: Cluster\nmetadata: {name: demo}\nspec:\n" +
		"  image: ['labring/kubernetes:{{ .Values.version }}']\n  ssh: {passwd: hush}\n" +
		"  hosts: [{ips: ['" + address + "'], roles: [master]}]\n"
}

func TestGenFromFlags(t *testing.T) {
	u := newUser(t)
	u.stdin, _ = u.run(0, "gen", "kubernetes:v1.33.1", "example/shop:1.0", "--cluster", "shop", "--masters", "192.0.2.1-192.0.2.3",
		"--nodes", "192.0.2.9", "--ssh-user", "ops", "--ssh-port", "2222", "--env", "A=b,c={{ .Values.d }}")
	got := result[validated](u, 0, "validate", "-f", "-")
	if got.Name != "shop" || len(got.Images) != 2 || len(got.Hosts) != 4 || got.Hosts[3].User != "ops" || got.Hosts[3].Port != 2222 ||
		got.Env["A"] != "b,c={{ .Values.d }}" || len(got.Notices) != 0 || strings.Contains(u.stdin, "firewall") {
		t.Errorf("got %+v from:\n%s", got, u.stdin)
	}
	u.fails(2, "--masters", "gen", "--masters", "192.0.2.300")
	u.fails(2, "not a login name", "gen", "--ssh-user", "a b")
	u.fails(2, "either images or -f", "gen", "-f", "-", "kubernetes:v1.33.1")
	u.fails(2, "--env number 1 must be NAME=value", "gen", "--env", "A")
	u.fails(2, "name one with -f", "apply", "--masters", "1", "--set", "a=b")
}

func TestGenConverts(t *testing.T) {
	u := newUser(t)
	u.stdin = sealosAt("192.0.2.1")
	u.fails(2, ".Values.version", "validate", "-f", "-")
	if got := result[validated](u, 0, "validate", "-f", "-", "--set", "version=v1.34.3"); len(got.Notices) == 0 {
		t.Errorf("no notices in %+v", got)
	}
	converted, stderr := u.run(0, "gen", "-f", "-", "--set", "version=v1.34.3")
	if !strings.Contains(converted, "passwd: hush") || strings.Contains(stderr, "hush") ||
		!strings.Contains(stderr, "holds the passwords") || !strings.Contains(stderr, "notice: standard input:5: ") {
		t.Errorf("gen printed:\n%s\nand:\n%s", converted, stderr)
	}
	u.stdin = converted
	if _, stderr := u.run(0, "validate", "-f", "-"); stderr != "" {
		t.Errorf("the converted file has notices:\n%s", stderr)
	}
}

func TestValidateKnowsWhichVersionsApplyRefuses(t *testing.T) {
	u := newUser(t)
	u.stdin = sealosAt("192.0.2.1")
	for minor := 28; minor < 45; minor++ {
		version := fmt.Sprintf("v1.%d.0", minor)
		notices := result[validated](u, 0, "validate", "-f", "-", "--set", "version="+version).Notices
		warned := slices.ContainsFunc(notices, func(notice string) bool { return strings.Contains(notice, "apply will refuse") })
		if _, err := base.Outline(version); warned != (err != nil) {
			t.Errorf("%s: the base says %v, and validate %q", version, err, notices)
		}
	}
}

func TestApplyRefusesAnOldVersionBeforeDialling(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	var dialled atomic.Bool
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			dialled.Store(true)
			conn.Close()
		}
	}()
	u := newUser(t)
	u.stdin = sealosAt(listener.Addr().String())
	u.fails(3, "1.31 to 1.37", "apply", "-f", "-", "--set", "version=v1.25.0")
	if dialled.Load() {
		t.Error("apply dialled the host")
	}
}

func TestGenReadsImagesFromFlags(t *testing.T) {
	u := newUser(t)
	for images, want := range map[string]struct{ has, notice string }{
		"labring/kubernetes:v1.31.4 labring/calico:v3.26.1": {"- kubernetes:v1.31.4\n    - labring/calico", "takes the place of"},
		"kubernetes:v1.31.4 labring/cilium:v1":              {"cni: none", "brings the pod network"},
		"example/shop:1.0":                                  {"- " + clusterfile.DefaultImage + "\n    - example/shop", "was put first"},
		"example/kubernetes:v1.34.3":                        {"image:\n    - example/kubernetes:v1.34.3\n", ""},
	} {
		stdout, stderr := u.run(0, append([]string{"gen"}, strings.Fields(images)...)...)
		if !strings.Contains(stdout, want.has) || !strings.Contains(stderr, want.notice) || want.notice == "" && stderr != "" {
			t.Errorf("%s gave:\n%s\n%s", images, stdout, stderr)
		}
	}
	u.fails(2, "is k3s", "gen", "labring/k3s:v1.31.4")
	u.fails(2, "is k0s", "apply", "--masters", "1", "--image", "sealerio/kubernetes:v1.31.4-k0s")
}

func TestRepeatedHostFlags(t *testing.T) {
	u := newUser(t)
	u.stdin, _ = u.run(0, "gen", "--masters", "192.0.2.1", "--masters", "192.0.2.2,192.0.2.3", "--nodes", "192.0.2.4", "--nodes", "192.0.2.5")
	if got := result[validated](u, 0, "validate", "-f", "-"); len(got.Hosts) != 5 {
		t.Errorf("got %+v", got.Hosts)
	}
	u.fails(2, "give a count once", "gen", "--masters", "1", "--masters", "3")
	u.fails(2, "give a count once", "apply", "--nodes", "1", "--nodes", "2")
}

func TestValueFlagsAsInHelm(t *testing.T) {
	u := newUser(t)
	t.Chdir(u.dir)
	for name, content := range map[string]string{"a": "a: 1", "b": "b: 2", "c,d": "c: 3"} {
		check(t, os.WriteFile(name, []byte(content), 0o600))
	}
	u.stdin = sealosAt("192.0.2.1") + "  env: ['A={{ .Values.a }}{{ .Values.b }}{{ .Values.c }}{{ kindOf .Values.d }}']\n"
	got := result[validated](u, 0, "validate", "-f", "-", "--values", "a,b", "--values", "c,d", "--set-string", "version=v1.34.3,d=true", "-e", "B=1,C=2")
	if got.Env["A"] != "123string" || got.Env["B"] != "1,C=2" {
		t.Errorf("got %v", got.Env)
	}
}
