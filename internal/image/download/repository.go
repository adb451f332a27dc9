package download

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Repository is one repository of a registry that has let us in to read.
type Repository struct {
	name name.Repository
	// Given this transport, the registry library adds no retries of its own.
	session http.RoundTripper
	client  *Client
}

// Repository logs in.
func (c *Client) Repository(ctx context.Context, repository name.Repository, logins authn.Keychain) (*Repository, error) {
	return retry(ctx, c, func() (*Repository, error) { return c.logIn(ctx, repository, logins) })
}

func (c *Client) logIn(ctx context.Context, repository name.Repository, logins authn.Keychain) (*Repository, error) {
	login, err := authn.Resolve(ctx, logins, repository)
	if err != nil {
		return nil, err
	}
	session, err := transport.NewWithContext(ctx, repository.Registry, login, guard{c}, []string{repository.Scope(transport.PullScope)})
	if err != nil {
		return nil, err
	}
	return &Repository{name: repository, session: session, client: c}, nil
}

// Manifest fetches the manifest or index that a reference into this repository names.
func (r *Repository) Manifest(ctx context.Context, ref name.Reference) (*remote.Descriptor, error) {
	return retry(ctx, r.client, func() (*remote.Descriptor, error) {
		return remote.Get(ref, remote.WithContext(ctx), remote.WithTransport(r.session))
	})
}

// Blob is a layer or a configuration.
func (r *Repository) Blob(blob v1.Descriptor) File {
	return File{
		Name: fmt.Sprintf("blob %.12s of %s", blob.Digest.Hex, r.name), Digest: blob.Digest, Size: blob.Size,
		url:  fmt.Sprintf("%s://%s/v2/%s/blobs/%s", r.name.Scheme(), r.name.RegistryStr(), r.name.RepositoryStr(), blob.Digest),
		http: &http.Client{Transport: r.session, CheckRedirect: checkRedirect}, client: r.client,
	}
}
