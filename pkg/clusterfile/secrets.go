package clusterfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
)

const reservedPrefix = "SLIPWAY_"

// Secrets reads the values of spec.secretEnv from the environment and from files.
// Its error names every one that is missing, and never a value.
func (c *Clusterfile) Secrets() (Env, error) {
	values := Env{}
	var failures []error
	for _, secret := range c.Spec.SecretEnv {
		value, err := secret.read()
		if err != nil {
			failures = append(failures, fmt.Errorf("secretEnv %s: %w", secret.Name, err))
		}
		values[secret.Name] = value
	}
	if len(failures) > 0 {
		return nil, errors.Join(failures...)
	}
	return values, nil
}

func (s Secret) read() (string, error) {
	if s.FromFile != "" {
		return readPasswordFile(s.FromFile)
	}
	variable := cmp.Or(s.FromEnv, s.Name)
	value := os.Getenv(variable)
	switch {
	case value == "": // CI systems give an empty value for a secret that they lack
		return "", fmt.Errorf("the variable %s is not set or is empty; export it", variable)
	case len(value) > maxPasswordBytes:
		return "", fmt.Errorf("the variable %s is larger than the limit of %d KiB", variable, maxPasswordBytes>>10)
	}
	return value, nil
}

// validateSecrets does not repeat a faulty name, which may be the secret in the wrong place.
func (s *Spec) validateSecrets(r *report) {
	names := map[string]string{}
	for i, secret := range s.SecretEnv {
		path := item("spec.secretEnv", i)
		switch first, plain := claim(names, secret.Name, path), s.envWith(secret.Name); {
		case !variableName.MatchString(secret.Name):
			r.add(path+".name", "must be letters, digits and _, with no digit first; the value comes from fromEnv or fromFile")
		case strings.HasPrefix(secret.Name, reservedPrefix):
			r.add(path+".name", "names that start with %s are Slipway's own; choose another", reservedPrefix)
		case first != "":
			r.add(path+".name", "%s is listed twice%s", secret.Name, r.seeAlso(first))
		case plain != "":
			r.add(path+".name", "%s is also in %s%s, which is recorded; remove it there", secret.Name, plain, r.seeAlso(plain))
		}
		if secret.FromEnv != "" && !variableName.MatchString(secret.FromEnv) {
			r.add(path+".fromEnv", "must be the name of a variable, without $")
		} else if secret.FromEnv != "" && secret.FromFile != "" {
			r.add(path+".fromFile", "give only one of fromEnv and fromFile")
		}
	}
}

// envWith returns the path of an env that sets the variable, or "".
func (s *Spec) envWith(name string) string {
	if _, ok := s.Env[name]; ok {
		return "spec.env"
	}
	for i, group := range s.Hosts {
		if _, ok := group.Env[name]; ok {
			return groupPath(i) + ".env"
		}
	}
	return ""
}
