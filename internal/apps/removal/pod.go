package removal

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// usedBySpec returns the names of the objects that a pod needs, by resource.
func usedBySpec(spec corev1.PodSpec) map[string][]string {
	used := map[string][]string{"serviceaccounts": {spec.ServiceAccountName}}
	add := func(resource, name string) { used[resource] = append(used[resource], name) }
	for _, secret := range spec.ImagePullSecrets {
		add("secrets", secret.Name)
	}
	for _, volume := range spec.Volumes {
		add(claims, orZero(volume.PersistentVolumeClaim).ClaimName)
		add("secrets", orZero(volume.Secret).SecretName)
		add("configmaps", orZero(volume.ConfigMap).Name)
		for _, source := range orZero(volume.Projected).Sources {
			add("secrets", orZero(source.Secret).Name)
			add("configmaps", orZero(source.ConfigMap).Name)
		}
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, source := range container.EnvFrom {
			add("secrets", orZero(source.SecretRef).Name)
			add("configmaps", orZero(source.ConfigMapRef).Name)
		}
		for _, variable := range container.Env {
			add("secrets", orZero(orZero(variable.ValueFrom).SecretKeyRef).Name)
			add("configmaps", orZero(orZero(variable.ValueFrom).ConfigMapKeyRef).Name)
		}
	}
	return used
}

func orZero[T any](value *T) *T { return cmp.Or(value, new(T)) }
