package pki

import (
	"bytes"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func issued(spec Master) (*Authority, Files) {
	a := must(NewAuthority(Options{Now: start}))
	files := must(a.IssueMaster(spec, nil))
	maps.Copy(files, a.Files())
	return a, files
}

func TestRenewalKeepsAllButKeysAndDates(t *testing.T) {
	spec := master()
	spec.Validity, spec.Algorithm = 30*24*time.Hour, ECDSAP384
	a, files := issued(spec)
	for _, later := range []time.Duration{time.Hour, year} {
		a = a.WithClock(after(later))
		renewed, passed, err := a.RenewMaster(files, []string{"new.test"})
		if err != nil || passed != nil {
			t.Fatal(passed, err)
		}
		equal(t, "paths", slices.Sorted(maps.Keys(renewed)), slices.Sorted(slices.Values(MasterPaths())))
		named := spec
		named.APIServerSANs = append(named.APIServerSANs, "new.test")
		equal(t, "stale for apply", a.StaleMaster(named, renewed), nil)
		for _, found := range List(renewed) {
			equal(t, found.Path+" ends", found.Cert.NotAfter, start().Add(later+spec.Validity))
			equal(t, found.Path+" algorithm", algorithmOf(found.Cert), ECDSAP384)
		}
		equal(t, "same key", bytes.Equal(files["pki/apiserver.key"], renewed["pki/apiserver.key"]), false)
		maps.Copy(files, renewed)
	}
}

func TestRenewalLeavesWhatIsNotOurs(t *testing.T) {
	_, files := issued(master())
	_, foreign := issued(master())
	files["pki/front-proxy-client.crt"], files["scheduler.conf"] = foreign["pki/front-proxy-client.crt"], []byte("{")
	delete(files, "super-admin.conf")
	renewed, passed, err := must(LoadAuthorityWithoutEtcd(files)).WithClock(start).RenewMaster(files, nil)
	equal(t, "error", err, nil)
	equal(t, "passed", passed, []string{
		"pki/front-proxy-client.crt is not renewed, since the cluster's CA did not sign it", "scheduler.conf is not renewed, since it is damaged",
	})
	for path := range renewed {
		if strings.Contains(path, "etcd") || strings.Contains(path, "front-proxy") || path == "super-admin.conf" {
			t.Errorf("%s was renewed", path)
		}
	}
}

func TestAKubeletGetsOnlyItsOwnIdentity(t *testing.T) {
	a, files := issued(master())
	_, foreign := issued(master())
	admin, _ := InKubeconfig("", files["super-admin.conf"])
	for old, validity := range map[*x509.Certificate]time.Duration{nil: year, admin.Cert: DefaultValidity, certOf(foreign["pki/apiserver.crt"]): year} {
		cert := certOf(must(a.RenewKubelet("w1", old)))
		equal(t, "subject", cert.Subject.String(), "CN=system:node:w1,O=system:nodes")
		equal(t, "end", cert.NotAfter, start().Add(validity))
	}
}

func TestCopyOf(t *testing.T) {
	a, files := issued(master())
	_, foreign := issued(master())
	renewed, _, _ := a.RenewMaster(files, nil)
	old := files["admin.conf"]
	for name, c := range map[string]struct {
		content []byte
		want    bool
	}{
		"the same":           {renewed["admin.conf"], true},
		"before the renewal": {old, true},
		"with a namespace":   {bytes.Replace(old, []byte("- context:\n"), []byte("- context:\n    namespace: shop\n"), 1), false},
		"another user":       {files["super-admin.conf"], false},
		"another cluster":    {foreign["admin.conf"], false},
		"absent":             {nil, false},
	} {
		equal(t, name, CopyOf(renewed["admin.conf"], c.content), c.want)
	}
}

func TestCheckNames(t *testing.T) {
	equal(t, "names", must(CheckNames([]string{"API.test", "api.test", "*.apps.test", "2001:DB8:0::1"})), []string{"*.apps.test", "2001:db8::1", "api.test"})
	for _, name := range []string{"", "api.test:6443", "https://api.test", "fe80::1%eth0", "a b"} {
		_, err := CheckNames([]string{name})
		wantError(t, err, "neither an IP address nor a DNS name")
	}
}
