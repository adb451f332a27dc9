package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/internal/operator/kubeconfig"
	"github.com/slipway/slipway/internal/state/health"
	"github.com/slipway/slipway/internal/state/observe"
	"github.com/slipway/slipway/internal/state/plan"
	"github.com/slipway/slipway/internal/state/records"
	"github.com/slipway/slipway/pkg/clusterfile"
)

// Access is one credential for a cluster's API.
type Access struct {
	// Name is the person's. User is how the API and its audit log know this credential.
	Name string `json:"name"`
	User string `json:"user"`
	// Role is view, edit, admin or cluster-admin. It holds in Namespace, or everywhere if that is empty.
	Role      string `json:"role"`
	Namespace string `json:"namespace"`
	GrantedBy string `json:"grantedBy"`
	// Expires is zero for the kubeconfigs of an operator, which last as long as the cluster's certificates.
	Expires time.Time `json:"expires,omitzero"`
}

func accessOf(grant access.Grant) Access {
	return Access{grant.Name, grant.User, grant.Role, grant.Namespace, grant.By, grant.Expires}
}

// Grant returns a kubeconfig with which a person has a role until it expires. Of wanted, it reads
// Name, Role, Namespace and Expires. file need have only a name.
func Grant(ctx context.Context, file *clusterfile.Clusterfile, wanted Access, opts Options) (config []byte, err error) {
	name, err := access.CheckName(wanted.Name)
	switch {
	case err != nil:
	case !slices.Contains(access.Roles(), wanted.Role):
		err = fmt.Errorf("the role is one of %s, not %q", strings.Join(access.Roles(), ", "), wanted.Role)
	case wanted.Namespace != "" && len(validation.IsDNS1123Label(wanted.Namespace)) > 0:
		err = fmt.Errorf("%q is not the name of a namespace", wanted.Namespace)
	case !wanted.Expires.After(time.Now()):
		err = errors.New("the credentials would have expired already")
	}
	if err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	ctx, s, err := beginWithAPI(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()
	grant := access.New(name, wanted.Role, wanted.Namespace, wanted.Expires, s.state.Record().Revocations)
	made, err := s.accessFor(grant, time.Until(grant.Expires))
	if err == nil {
		config, err = kubeconfig.Render(made)
	}
	if err == nil {
		err = grant.Bind(ctx, s.state.API)
	}
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	s.state.Changed.Store(true)
	s.journal(ctx, "access grant", nil, fmt.Sprintf("%s: %s in %s until %s", name, grant.Role, cmp.Or(grant.Namespace, "all namespaces"), grant.Expires.Format(time.RFC3339)))
	return config, nil
}

// ListAccess returns the credentials that have been granted and not revoked, with those of the operators.
func ListAccess(ctx context.Context, file *clusterfile.Clusterfile, opts Options) ([]Access, error) {
	ctx, s, err := beginWithAPI(ctx, file, opts, readOnly)
	if err != nil {
		return nil, err
	}
	defer s.end()
	grants, err := access.List(ctx, s.state.API)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	all := []Access{}
	for _, grant := range grants {
		all = append(all, accessOf(grant))
	}
	return all, nil
}

// Revoke ends all of a person's credentials, and returns them. None of them works again, also if the name is granted anew.
func Revoke(ctx context.Context, file *clusterfile.Clusterfile, name string, opts Options) ([]Access, error) {
	name, err := access.CheckName(name)
	if err != nil {
		return nil, &Error{Code: CodeInvalid, Err: err}
	}
	// It cannot wait for masters that are away.
	ctx, s, err := beginWithAPI(ctx, file, opts, withoutMajority)
	if err != nil {
		return nil, err
	}
	defer s.end()
	grants, err := access.List(ctx, s.state.API)
	if err != nil {
		return nil, refusal(ctx, "", err)
	}
	ended := []Access{}
	for _, grant := range grants {
		if grant.Name == name {
			ended = append(ended, accessOf(grant))
		}
	}
	if len(ended) == 0 && s.state.Record().Revocations[name] == 0 {
		// Their own binding may have gone with its namespace, and others be left.
		s.warn("`slipway access list` has nobody named " + name + ": check the spelling")
	}
	s.state.Changed.Store(true)
	// The record comes first, so that no apply binds the old user again.
	err = s.task().UpdateRecord(ctx, func(record *records.Record) {
		record.Revocations = record.Revocations.With(access.Revocations{name: record.Revocations[name] + 1})
	})
	if err == nil {
		err = s.state.API.Unbind(ctx, s.state.Record().Revocations.Cover)
	}
	if err == nil {
		err = s.home.NoteRevocations(s.state.Record().UID, s.state.Record().Revocations)
	}
	if s.journal(ctx, "access revoke", err, name); err != nil {
		return nil, &Error{Code: CodeFailed, Err: err}
	}
	return ended, nil
}

// beginWithAPI begins a command that works through a cluster's API and its masters. The caller ends the session.
func beginWithAPI(ctx context.Context, file *clusterfile.Clusterfile, opts Options, mode mode) (context.Context, *session, error) {
	ctx, s, err := begin(ctx, file, opts, mode)
	if err != nil {
		return nil, nil, err
	}
	snap, err := s.task().Observe(ctx, observe.Scope{MastersOnly: true})
	if err == nil {
		err = health.Serves(snap)
	}
	if err != nil {
		s.end()
		return nil, nil, refusal(ctx, "", err)
	}
	s.task().Adopt(plan.KeepAll(file, snap))
	return ctx, s, nil
}
