package download

import (
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
)

// DockerLogins are those of `docker login`. One that cannot be read counts as none, since a
// credential helper often outlives its program, and public images need no login.
type DockerLogins struct{}

// Resolve never fails; Fault says what it skipped.
func (DockerLogins) Resolve(target authn.Resource) (authn.Authenticator, error) {
	if login, err := authn.DefaultKeychain.Resolve(target); err == nil {
		return login, nil
	}
	return authn.Anonymous, nil
}

// Fault says why the login for target cannot be read, or is nil.
func (DockerLogins) Fault(target authn.Resource) error {
	if _, err := authn.DefaultKeychain.Resolve(target); err != nil {
		return fmt.Errorf("your Docker login for it cannot be read: %w; repair Docker's config.json, or set DOCKER_CONFIG to another folder", err)
	}
	return nil
}
