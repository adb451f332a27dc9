package clusterfile

import (
	"maps"
	"strings"
)

// WithoutProxyLogins returns a copy whose proxy variables lack their user and password.
func (e Env) WithoutProxyLogins() Env {
	clean := maps.Clone(e)
	for name, value := range clean {
		at := strings.LastIndex(value, "@")
		if at < 0 || !strings.HasSuffix(strings.ToLower(name), "_proxy") {
			continue
		}
		scheme := ""
		if before, _, found := strings.Cut(value[:at], "://"); found {
			scheme = before + "://"
		}
		clean[name] = scheme + value[at+1:]
	}
	return clean
}
