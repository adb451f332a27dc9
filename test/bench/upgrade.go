//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// olderBase is made of the lab's older parts.
const olderBase = "kubernetes:v1.33.4"

// upgrade has no warm-up, since each run follows the create of a cluster of its own.
func upgrade(ctx context.Context, lab *lab, rounds int) ([]result, error) {
	if _, err := command(ctx, nil, "slipway", "image", "base", "--from", os.Getenv("LAB_OLDER_PARTS")); err != nil {
		return nil, err
	}
	parts, newer, err := lab.unpackParts(ctx, labBase)
	if err != nil {
		return nil, err
	}
	olderParts, _, err := lab.unpackParts(ctx, olderBase)
	if err != nil {
		return nil, err
	}
	hosts := haFleet(lab)
	measured, err := lab.takeTurns(ctx, [2]contender{
		hosts.upgrader("slipway", newer,
			func() []string { return append(hosts.applyAll(), "--image", olderBase) },
			func() []string { return hosts.slipway("upgrade", labBase) }),
		hosts.upgrader("kubeadm", newer,
			func() []string { return hosts.kubeadm("ssh.sh", olderParts) },
			func() []string { return hosts.kubeadm("upgrade.sh", parts) }),
	}, 1, rounds)
	return []result{measured}, err
}

// upgrader takes its commands as functions, because they name the hosts of one run.
func (f *fleet) upgrader(name string, to release, create, upgrade func() []string) contender {
	var api corev1client.CoreV1Interface
	c := f.contender(name, func(ctx context.Context) error {
		if _, err := command(ctx, nil, upgrade()...); err != nil {
			return err
		}
		if err := await(ctx, "the new kubelets and kube-proxy", func() error {
			return errors.Join(checkKubelets(ctx, api, to.Kubernetes), checkPods(ctx, api, "k8s-app=kube-proxy", to.Kubernetes, len(f.addresses)))
		}); err != nil {
			return err
		}
		return awaitUsable(ctx, f.cluster(), f.lab.probeImage)
	})
	c.setUp = func(ctx context.Context) (err error) {
		if err := f.start(ctx); err != nil {
			return err
		}
		if err := f.lab.untilUsable(ctx, f.cluster(), create()...); err != nil {
			return err
		}
		if api, err = f.cluster().connect(); err != nil {
			return err
		}
		return removeProbe(ctx, f.cluster())
	}
	// The API may tell of static pods late, so these are not timed.
	c.after = func(ctx context.Context) error {
		return await(ctx, "the new control plane", func() error {
			return errors.Join(checkPods(ctx, api, "component=etcd", to.EtcdTag, f.masters),
				checkPods(ctx, api, "tier=control-plane,component!=etcd", to.Kubernetes, 3*f.masters))
		})
	}
	return c
}

func checkKubelets(ctx context.Context, api corev1client.NodesGetter, version string) error {
	nodes, err := api.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if runs := node.Status.NodeInfo.KubeletVersion; runs != version || node.Spec.Unschedulable {
			return fmt.Errorf("%s runs %s, or is cordoned", node.Name, runs)
		}
	}
	return nil
}

// checkPods wants so many system pods with the labels, each running an image with the tag.
func checkPods(ctx context.Context, api corev1client.PodsGetter, labels, tag string, count int) error {
	pods, err := api.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: labels})
	if err != nil {
		return err
	}
	current := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || !strings.HasSuffix(pod.Spec.Containers[0].Image, ":"+tag)
	})
	if len(current) != count {
		return fmt.Errorf("%d of %d pods with %s run %s", len(current), count, labels, tag)
	}
	return nil
}
