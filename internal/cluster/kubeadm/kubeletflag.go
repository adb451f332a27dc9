package kubeadm

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var bareFlag = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// CheckKubeletFlag says why a group of hosts may not give its kubelets a flag, if it may not.
// It never repeats the value.
func CheckKubeletFlag(name, value string) error {
	switch {
	case !bareFlag.MatchString(name):
		return errors.New(`give the flag's bare name, such as max-pods, with no leading dashes, "=" or spaces`)
	case strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("must be on one line, with no control characters")
	case name == "node-labels":
		return errors.New("remove it: Slipway creates each Node before its kubelet registers; use spec.hosts[].labels")
	case name == "root-dir" && !strings.HasPrefix(value, "/"):
		return errors.New("must be an absolute path")
	}
	return checkFlag(name, value, slices.Concat(fixedRules(), ownKubeletFlag(rule{flag: "cluster-domain", reason: whyDomain})))
}
