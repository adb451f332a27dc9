package support

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/apps/readiness"
	"github.com/slipway/slipway/internal/cluster/kube"
	"github.com/slipway/slipway/internal/output/mask"
)

const logLines = 1000

// AddApplication adds an application's inventory, its pods with their logs, and the warnings of its namespaces.
// The values of the Secrets there are hidden in all of it.
func (b *Bundle) AddApplication(ctx context.Context, api *kube.API, seen readiness.Seen) {
	ctx, cancel := context.WithTimeout(ctx, partPatience)
	defer cancel()
	folder := "applications/" + strings.ReplaceAll(seen.Name, "/", "+")
	AddJSON(b, folder+"/inventory.json", seen.Inventory)
	var namespaces, secrets []string
	var err error
	for _, object := range seen.Objects {
		if object.Namespace != "" && !slices.Contains(namespaces, object.Namespace) {
			values, listErr := api.SecretValues(ctx, object.Namespace)
			namespaces, secrets, err = append(namespaces, object.Namespace), append(secrets, values...), cmp.Or(err, listErr)
		}
	}
	if err == nil {
		seen.Workloads, err = api.Workloads(ctx, namespaces)
	}
	if err != nil {
		b.Miss(folder, err)
		return
	}
	masker := mask.New(secrets, shortestValue)
	var pods []corev1.Pod
	for _, object := range seen.All() {
		if live := seen.Live[object.Key]; live != nil {
			for _, pod := range seen.PodsOf(live) {
				b.addLogs(ctx, api, path.Join(folder, "logs", pod.Namespace, pod.Name), pod, masker)
				pods = append(pods, *pod.DeepCopy())
			}
		}
	}
	addObjects(b, folder+"/pods.json", pods, "", trimPod)
	addObjects(b, folder+"/events.json", seen.Warnings, "", func(event *corev1.Event) {
		trimMeta(&event.ObjectMeta)
		event.Message = masker.Text(event.Message)
	})
}

func (b *Bundle) addLogs(ctx context.Context, api *kube.API, folder string, pod *corev1.Pod, masker *mask.Masker) {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		for suffix, previous := range map[string]bool{".log": false, ".previous.log": true} {
			if container.ContainerID == "" || (previous && container.RestartCount == 0) {
				continue
			}
			name := folder + "/" + container.Name + suffix
			if log, err := api.Log(ctx, pod, container.Name, previous, logLines); err != nil {
				b.Miss(name, err)
			} else {
				b.Add(name, masker.Text(log))
			}
		}
	}
}
