package access

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

func TestARevokedUserNeverComesBack(t *testing.T) {
	var revoked Revocations
	soon := time.Now().Add(time.Hour)
	before := []Grant{OfOperator("alice", revoked), New("alice", "view", "", soon, revoked), New("alice", "admin", "", soon, revoked)}
	if before[1].User == before[2].User {
		t.Error("two grants share their rights")
	}
	// The second is that of a backup from before.
	revoked = Revocations{"alice": 1}.With(Revocations{"alice": 0, "carol": 2})
	for _, grant := range before {
		if !revoked.Cover(grant.User) {
			t.Errorf("%s is not revoked", grant.User)
		}
	}
	for _, user := range []string{OfOperator("alice", revoked).User, New("alice", "view", "", soon, revoked).User, OfOperator("alice2", nil).User, "alice", "slipway:alice", "slipway:app:0"} {
		if revoked.Cover(user) {
			t.Errorf("%s counts as revoked", user)
		}
	}
}

func TestEveryOperatorHasANameThatCanBeRevoked(t *testing.T) {
	for given, want := range map[string]string{"Alice": "alice", `CORP\Jo Ann@laptop`: "corp-jo-ann@laptop", "system:admin": "system-admin", "::": "operator", strings.Repeat("x", 99): strings.Repeat("x", 40)} {
		t.Setenv("SLIPWAY_OPERATOR", given)
		if got, err := CheckName(Operator()); got != want || err != nil {
			t.Errorf("%q is %q: %v", given, got, err)
		}
	}
	if _, err := CheckName("system:masters"); err == nil {
		t.Error("a name may have a colon")
	}
}

func TestAGoodCertificateIsKept(t *testing.T) {
	own, err := pki.NewAuthority(pki.Options{})
	other, otherErr := pki.NewAuthority(pki.Options{})
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	const day = 24 * time.Hour
	grant := OfOperator("alice", nil)
	for name, test := range map[string]struct {
		by    *pki.Authority
		user  string
		age   time.Duration
		renew bool
	}{
		"a young one":       {own, grant.User, 100 * day, false},
		"an old one":        {own, grant.User, 250 * day, true},
		"an expired one":    {own, grant.User, 400 * day, true},
		"another cluster's": {other, grant.User, 0, true},
		"kubeadm's":         {own, "kubernetes-admin", 0, true},
	} {
		cert, _, err := test.by.Client(test.user, nil, 300*day)
		if got := grant.Renews(cert, own.CACert(), time.Now().Add(test.age)); err != nil || got != test.renew {
			t.Errorf("%s is renewed: %v, %v", name, got, err)
		}
	}
}
