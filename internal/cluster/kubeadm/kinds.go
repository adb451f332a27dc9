// Package kubeadm checks, converts and merges kubeadm's five configuration kinds, and renders the
// files that kubeadm init and kubeadm join read. docs/kubeadm.md gives the rules.
package kubeadm

import (
	"reflect"

	proxyv1alpha1 "k8s.io/kube-proxy/config/v1alpha1"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
)

const (
	kindInit    = "InitConfiguration"
	kindCluster = "ClusterConfiguration"
	kindJoin    = "JoinConfiguration"
	kindKubelet = "KubeletConfiguration"
	kindProxy   = "KubeProxyConfiguration"
)

// Kinds lists the kinds of document that Overrides accepts.
func Kinds() []string {
	return []string{kindInit, kindCluster, kindJoin, kindKubelet, kindProxy}
}

// apiVersions lists the versions of a kind that we read. The first is the one that we write.
func apiVersions(kind string) []string {
	switch kind {
	case kindKubelet:
		return []string{"kubelet.config.k8s.io/v1beta1"}
	case kindProxy:
		return []string{"kubeproxy.config.k8s.io/v1alpha1"}
	}
	return []string{"kubeadm.k8s.io/v1beta4", "kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta2"}
}

func goType(kind string) reflect.Type {
	return map[string]reflect.Type{
		kindInit:    reflect.TypeFor[v1beta4.InitConfiguration](),
		kindCluster: reflect.TypeFor[v1beta4.ClusterConfiguration](),
		kindJoin:    reflect.TypeFor[v1beta4.JoinConfiguration](),
		kindKubelet: reflect.TypeFor[kubeletv1beta1.KubeletConfiguration](),
		kindProxy:   reflect.TypeFor[proxyv1alpha1.KubeProxyConfiguration](),
	}[kind]
}
