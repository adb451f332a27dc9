package kube

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAClaimIsMadeAgainOnlyForPodsThatWouldWaitForIt(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "old"}, ObjectMeta: metav1.ObjectMeta{
		Name: "data-db-0", UID: "old", Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/selected-node": "gone", "meta.helm.sh/release-name": "shop"},
	}}
	pod := func(name, owner string) []corev1.Pod {
		return []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{Kind: owner, Controller: new(owner != "")}}}}}
	}
	for name, test := range map[string]struct {
		pods []corev1.Pod
		want bool
	}{
		"no pod":                          {nil, false},
		"a pod that goes with its node":   {pod("bare", ""), false},
		"the StatefulSet that made it":    {pod("db-0", "StatefulSet"), false},
		"a StatefulSet that only uses it": {pod("other-0", "StatefulSet"), true},
		"a Deployment":                    {pod("web-1", "ReplicaSet"), true},
	} {
		next := successorOf(claim, test.pods)
		if (next != nil) != test.want {
			t.Errorf("%s: got %+v", name, next)
		} else if next != nil && (next.UID != "" || next.Spec.VolumeName != "" || fmt.Sprint(next.Annotations) != "map[meta.helm.sh/release-name:shop]") {
			t.Errorf("%s: it is still tied to the old volume: %+v", name, next)
		}
	}
}
