package health

import (
	"crypto/x509"
	"slices"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func TestExpiryIsToldAhead(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	ending := func(path string, days int) pki.Found {
		return pki.Found{Path: path, Cert: &x509.Certificate{NotAfter: now.AddDate(0, 0, days), IsCA: path == "ca.crt"}}
	}
	for _, c := range []struct {
		list []pki.Found
		want []string
	}{
		{[]pki.Found{ending("ca.crt", 3000), ending("a.crt", 91), {Path: "damaged.crt"}}, nil},
		{[]pki.Found{ending("a.crt", 90)}, []string{"m1: a.crt expires on 2030-04-01: run `slipway certs renew`"}},
		{[]pki.Found{ending("ca.crt", 5), ending("a.crt", 5), ending("b.conf", -1)}, []string{
			"m1: ca.crt expires on 2030-01-06, and no certificate outlives its CA: replace the CA, which Slipway does not do",
			"m1: b.conf expired on 2029-12-31, the first of 2 that are due: run `slipway certs renew`",
		}},
	} {
		if got := warningsOf("m1", c.list, now); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
