package engine

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// ProxyEnv returns this process's proxy variables as NAME=VALUE, in upper and
// lower case since programs differ in which they read, with exempt added to
// NO_PROXY. It is empty when no proxy is set.
func ProxyEnv(exempt ...string) []string {
	var env []string
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY"} {
		lowerName := strings.ToLower(name)
		if upper, lower := os.Getenv(name), os.Getenv(lowerName); upper != "" || lower != "" {
			env = append(env, name+"="+cmp.Or(upper, lower), lowerName+"="+cmp.Or(lower, upper))
		}
	}
	if env == nil {
		return nil
	}

	var direct []string
	all := strings.Join(append([]string{os.Getenv("NO_PROXY"), os.Getenv("no_proxy")}, exempt...), " ")
	for _, entry := range strings.Fields(strings.ReplaceAll(all, ",", " ")) {
		if !slices.Contains(direct, entry) {
			direct = append(direct, entry)
		}
	}
	list := strings.Join(direct, ",")
	if slices.Contains(direct, "*") {
		list = "*" // many programs understand it only when it stands alone
	}
	if list == "" {
		return env
	}
	return append(env, "NO_PROXY="+list, "no_proxy="+list)
}
