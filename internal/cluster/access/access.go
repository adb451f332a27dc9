// Package access gives people credentials of their own, and takes them back.
//
// A certificate cannot be revoked, so it carries no right itself: its user has roles only through bindings. That
// user's name says how often the person had been revoked before, and so is never bound again after the next time.
package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	userPrefix = "slipway:"
	label      = "slipway.io/access"

	grantedBy = "slipway.io/granted-by"
	expiresAt = "slipway.io/expires"

	// OperatorRole is that of the kubeconfigs from apply and kubeconfig.
	OperatorRole = "cluster-admin"
)

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9@._+-]{0,39}$`)

// Roles are those that can be granted.
func Roles() []string { return []string{"view", "edit", "admin", OperatorRole} }

// CheckName returns a person's name in its one spelling.
func CheckName(name string) (string, error) {
	if lower := strings.ToLower(name); validName.MatchString(lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%q is not a name for a person: use up to 40 letters, digits and @._+-", name)
}

// Operator names whoever runs Slipway: $SLIPWAY_OPERATOR, or else user@machine.
func Operator() string {
	name := os.Getenv("SLIPWAY_OPERATOR")
	if name == "" {
		if name = os.Getenv("SUDO_USER"); name == "" {
			if current, err := user.Current(); err == nil {
				name = current.Username
			}
		}
		machine, _ := os.Hostname() // the user alone will do
		machine, _, _ = strings.Cut(machine, ".")
		name += "@" + machine
	}
	name = strings.TrimLeft(regexp.MustCompile(`[^a-z0-9@._+-]+`).ReplaceAllString(strings.ToLower(name), "-"), "@._+-")
	return cmp.Or(name[:min(len(name), 40)], "operator")
}

// Revocations counts how often each person has been revoked.
type Revocations map[string]int

// With returns the higher count of each.
func (r Revocations) With(other Revocations) Revocations {
	both := Revocations{}
	for _, counts := range []Revocations{r, other} {
		for name, count := range counts {
			both[name] = max(both[name], count)
		}
	}
	if len(both) == 0 {
		return nil
	}
	return both
}

// Cover reports whether a user of the API is one that has been revoked.
func (r Revocations) Cover(user string) bool {
	name, term, ours := parseUser(user)
	return ours && term <= r[name]
}

func parseUser(user string) (name string, term int, ours bool) {
	parts := strings.Split(user, ":")
	if len(parts) < 3 || parts[0]+":" != userPrefix {
		return "", 0, false
	}
	term, err := strconv.Atoi(parts[2])
	return parts[1], term, err == nil && term > 0
}

// Grant is one credential's rights.
type Grant struct {
	// Name is the person's, and User how the API and its audit log know the credential.
	Name, User      string
	Role, Namespace string
	// By names the operator who has granted it. Expires is zero for an operator's own.
	By      string
	Expires time.Time
}

// OfOperator returns the grant that all of an operator's kubeconfigs share.
func OfOperator(name string, revoked Revocations) Grant {
	return Grant{Name: name, User: fmt.Sprintf("%s%s:%d", userPrefix, name, revoked[name]+1), Role: OperatorRole, By: name}
}

// New returns a grant with a user of its own, so that no other credential of the person gains from it.
func New(name, role, namespace string, expires time.Time, revoked Revocations) Grant {
	user := OfOperator(name, revoked).User + ":" + strings.ToLower(rand.Text()[:6])
	return Grant{Name: name, User: user, Role: role, Namespace: namespace, By: Operator(), Expires: expires.UTC().Truncate(time.Second)}
}

// Bind gives the grant's user its role, unless that has been done.
func (g Grant) Bind(ctx context.Context, api *kube.API) error {
	notes := map[string]string{grantedBy: g.By}
	if !g.Expires.IsZero() {
		notes[expiresAt] = g.Expires.Format(time.RFC3339)
	}
	return api.Bind(ctx, kube.Binding{
		Name: g.User, Namespace: g.Namespace, User: g.User, Role: g.Role, Labels: map[string]string{label: "true", kube.OwnerLabel: kube.OwnerName}, Annotations: notes,
	})
}

// List returns the grants that are bound, by name.
func List(ctx context.Context, api *kube.API) (grants []Grant, _ error) {
	bindings, err := api.Bindings(ctx, label)
	for _, binding := range bindings {
		if name, _, ours := parseUser(binding.User); ours {
			expires, _ := time.Parse(time.RFC3339, binding.Annotations[expiresAt]) // zero if there is none
			grants = append(grants, Grant{name, binding.User, binding.Role, binding.Namespace, binding.Annotations[grantedBy], expires})
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Expires.Compare(b.Expires)) })
	return grants, err
}

// Renews reports whether a kubeconfig's certificate should make way for a new one of this grant.
func (g Grant) Renews(certPEM, caPEM []byte, now time.Time) bool {
	certs, err := cert.ParseCertsPEM(certPEM)
	roots, rootsErr := cert.NewPoolFromBytes(caPEM)
	if err != nil || rootsErr != nil || certs[0].Subject.CommonName != g.User {
		return true
	}
	own := certs[0]
	chains, err := own.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	// None can outlast the CA.
	return err != nil || (own.NotAfter.Sub(now) < own.NotAfter.Sub(own.NotBefore)/3 && own.NotAfter.Before(chains[0][len(chains[0])-1].NotAfter))
}
