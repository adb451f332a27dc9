package main

import (
	"net"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/node/install/testdata/fakebase"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestCommandsAgreeOnTheBaseThatNobodyNames(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	u, closed := newUser(t), listener.Addr().String()
	u.stdin = "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: demo}, spec: {hosts: [{roles: [master], ips: ['" + closed + "']}]}}"
	save := []string{"image", "save", "-f", "-", "--offline", "--to", u.dir + "/demo.tar"}
	wantGen := func(want string) {
		t.Helper()
		if got, _ := u.run(0, "gen", "--cluster", "demo"); !strings.Contains(got, "- "+want+"\n") {
			t.Errorf("want %s in:\n%s", want, got)
		}
	}

	wantGen(clusterfile.DefaultImage)
	u.fails(3, clusterfile.DefaultImage+" is not in the store", "apply", "-f", "-", "--offline")
	u.fails(3, clusterfile.DefaultImage+" is not in the store", "apply", "--masters", closed, "--offline")
	u.fails(3, clusterfile.DefaultImage+" is not in the store", save...)

	fakebase.Store(t, home.Find("").Images())
	wantGen(fakebase.Name)
	u.fails(3, "connection refused", "apply", "-f", "-", "--offline")
	if got := result[saved](u, 0, save...); got.Images[0].Name != fakebase.Name {
		t.Errorf("saved %+v", got.Images)
	}

	check(t, home.Find("").WriteNote("demo", home.Note{Base: "kubernetes:v1.33.4"}))
	wantGen("kubernetes:v1.33.4")
	u.fails(3, "kubernetes:v1.33.4 is not in the store", save...)
}
