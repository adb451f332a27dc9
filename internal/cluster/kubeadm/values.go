package kubeadm

import (
	"net/netip"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"

	"github.com/slipway/slipway/internal/cluster/kubeadm/pki"
)

// checkText returns what a text value must be, or "" if it is fine. It covers the values that
// Slipway reads itself, and those that would otherwise fail only on a half-made node.
func checkText(t reflect.Type, field, text string) (want string) {
	if isNameSet(field) && !pki.IsName(text) {
		return "an IP address or a lower-case DNS name, which may start with *."
	}
	if text == "" {
		return ""
	}
	if known := choices(t); known != nil && !slices.Contains(known, text) {
		return "one of " + strings.Join(known, ", ")
	}
	switch field {
	case "podSubnet", "serviceSubnet":
		if _, ok := parseSubnets(text); !ok {
			return "a subnet such as 10.96.0.0/22, or an IPv4 and an IPv6 subnet with a comma between"
		}
	case "dnsDomain":
		if len(validation.IsDNS1123Subdomain(text)) > 0 {
			return "a lower-case DNS name"
		}
	case "dataDir", "hostPath", "mountPath", "caFile", "certFile", "keyFile":
		if !strings.HasPrefix(text, "/") {
			return "an absolute path"
		}
	case "caCertificateValidityPeriod":
		if duration(text) <= 0 {
			return "longer than zero"
		}
	}
	return ""
}

func choices(t reflect.Type) []string {
	switch t {
	case reflect.TypeFor[v1beta4.EncryptionAlgorithmType]():
		return []string{"ECDSA-P256", "ECDSA-P384", "RSA-2048", "RSA-3072", "RSA-4096"}
	case reflect.TypeFor[corev1.PullPolicy]():
		return []string{"Always", "IfNotPresent", "Never"}
	case reflect.TypeFor[corev1.TaintEffect]():
		return []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	case reflect.TypeFor[corev1.HostPathType]():
		return []string{"DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"}
	case reflect.TypeFor[proxyv1alpha1.ProxyMode]():
		return []string{"iptables", "ipvs", "nftables"}
	}
	return nil
}

// checkMapping returns what is wrong with a mapping of type t as a whole, or "".
func checkMapping(t reflect.Type, o object) string {
	var required []string
	switch t {
	case reflect.TypeFor[v1beta4.Etcd]():
		return checkEtcd(o)
	case reflect.TypeFor[v1beta4.Arg]():
		if name := o.text("name"); strings.HasPrefix(name, "-") || strings.ContainsAny(name, "= \t") {
			return `give the flag's bare name, with no leading dashes, "=" or spaces`
		}
		required = []string{"name"}
	case reflect.TypeFor[v1beta4.EnvVar]():
		required = []string{"name"}
	case reflect.TypeFor[v1beta4.HostPathMount]():
		required = []string{"name", "hostPath", "mountPath"}
	case reflect.TypeFor[corev1.Taint]():
		required = []string{"key", "effect"}
	}
	if missing := slices.DeleteFunc(required, func(key string) bool { return o.text(key) != "" }); len(missing) > 0 {
		return "needs " + strings.Join(missing, " and ")
	}
	return ""
}

// parseSubnets reads one subnet, or one of each family with a comma between.
func parseSubnets(text string) ([]netip.Prefix, bool) {
	var subnets []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		subnet, err := netip.ParsePrefix(strings.TrimSpace(part))
		if err != nil {
			return nil, false
		}
		subnets = append(subnets, subnet.Masked())
	}
	return subnets, len(subnets) == 1 || len(subnets) == 2 && subnets[0].Addr().Is4() != subnets[1].Addr().Is4()
}

// canonicalSubnets gives subnets one spelling, and returns any other text as it is.
func canonicalSubnets(text string) string {
	subnets, ok := parseSubnets(text)
	if !ok {
		return text
	}
	parts := make([]string, len(subnets))
	for i, subnet := range subnets {
		parts[i] = subnet.String()
	}
	return strings.Join(parts, ",")
}
