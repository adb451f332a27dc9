package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/test/internal/labhost"
)

// settling is how long Kubernetes gets to start the pods of a node that was restarted.
const settling = 2 * time.Minute

// check asks the machines, etcd and the API, and only then Slipway.
func (c *cluster) check(ctx context.Context) error {
	if err := eventually(ctx, 10*time.Second, func() error { return c.checkNothingLeft(ctx) }); err != nil || len(c.nodes) == 0 {
		return err
	}
	for _, check := range []func(context.Context) error{c.checkEtcd, c.checkNodes, c.checkPods, c.checkRowsReadable, c.checkTokens, c.checkStatus} {
		if err := eventually(ctx, settling, func() error { return check(ctx) }); err != nil {
			return err
		}
	}
	return errors.Join(c.checkRowsSurvive(ctx), c.checkNothingToApply(ctx))
}

// eventually is for checks that change nothing.
func eventually(ctx context.Context, patience time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ; {
		if err := check(); err == nil || time.Now().After(deadline) || !pause(ctx, time.Second) {
			return err
		}
	}
}

func same(what string, got, want []string) error {
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
	return nil
}

func (c *cluster) checkNothingLeft(ctx context.Context) (err error) {
	if !c.containers {
		for _, host := range without(c.machines, c.nodes) {
			err = errors.Join(err, labhost.CheckUnchanged(ctx, host.address, host.bare))
		}
		return err
	}
	const ours = "--filter=label=io.slipway.cluster=" + clusterName
	var want []string
	for _, node := range c.nodes {
		want = append(want, node.container)
	}
	lists := [][]string{{"ps", "--all", "--format={{.Names}}", ours}}
	if len(c.nodes) == 0 {
		lists = append(lists, []string{"volume", "ls", "--quiet", ours}, []string{"network", "ls", "--quiet", ours})
	}
	for _, list := range lists {
		found, listErr := docker(ctx, list...)
		err = errors.Join(err, listErr, same("in the engine", strings.Fields(found), want))
	}
	return err
}

func list[T any](ctx context.Context, c *cluster, what ...string) ([]T, error) {
	text, err := c.run(ctx, append([]string{"kubectl", "get", "--output=json", "--request-timeout=10s"}, what...)...)
	var decoded struct{ Items []T }
	if err == nil {
		err = json.Unmarshal([]byte(text), &decoded)
	}
	return decoded.Items, err
}

func (c *cluster) checkNodes(ctx context.Context) error {
	const format = "%s %s ready=%t cordoned=%t"
	nodes, err := list[corev1.Node](ctx, c, "nodes")
	var got, want []string
	for _, node := range nodes {
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		got = append(got, fmt.Sprintf(format, node.Name, node.Status.NodeInfo.KubeletVersion, ready, node.Spec.Unschedulable))
	}
	for _, node := range c.nodes {
		want = append(want, fmt.Sprintf(format, node.name, c.version, true, false))
	}
	return errors.Join(err, same("the Nodes", got, want))
}

// checkPods wants each of Kubernetes' own programs ready, at the right version, on just the right nodes.
func (c *cluster) checkPods(ctx context.Context) error {
	const format = "%s:%s on %s ready=%t"
	pods, err := list[corev1.Pod](ctx, c, "pods", "--namespace=kube-system")
	var got, want []string
	for _, pod := range pods {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if main := pod.Spec.Containers[0]; strings.HasPrefix(main.Name, "kube-") {
			got = append(got, fmt.Sprintf(format, main.Name, main.Image[strings.LastIndex(main.Image, ":")+1:], pod.Spec.NodeName, ready))
		} else if !ready {
			err = errors.Join(err, fmt.Errorf("pod %s is not ready", pod.Name))
		}
	}
	for _, node := range c.nodes {
		programs := []string{"kube-proxy"}
		if node.master {
			programs = append(programs, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
		}
		for _, program := range programs {
			want = append(want, fmt.Sprintf(format, program, c.version, node.name, true))
		}
	}
	return errors.Join(err, same("the system's pods", got, want))
}

func (c *cluster) checkObjects(ctx context.Context) error {
	maps, err := list[corev1.ConfigMap](ctx, c, "configmaps")
	for _, name := range c.objects {
		if !slices.ContainsFunc(maps, func(m corev1.ConfigMap) bool { return m.Name == name && m.Data["word"] == name }) {
			err = errors.Join(err, fmt.Errorf("ConfigMap %s is lost", name))
		}
	}
	return err
}

func (c *cluster) checkTokens(ctx context.Context) error {
	tokens, err := list[corev1.Secret](ctx, c, "secrets", "--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")
	if len(tokens) > 0 {
		err = errors.Join(err, fmt.Errorf("%d join tokens are left", len(tokens)))
	}
	return err
}

func (c *cluster) checkStatus(ctx context.Context) error {
	_, err := c.run(ctx, "slipway", "status", "--cluster", clusterName)
	return err
}

func (c *cluster) checkNothingToApply(ctx context.Context) error {
	if err := c.fetchFile(ctx); err != nil {
		return err
	}
	text, err := c.run(ctx, "slipway", "apply", "-f", c.currentFile(), "-o", "json", "--timeout", hangLimit.String())
	if err != nil {
		return err
	}
	var result struct{ Changed *bool }
	if err := json.Unmarshal([]byte(text), &result); err != nil || result.Changed == nil || *result.Changed {
		return errors.Join(err, errors.New("a further apply changed something"))
	}
	return nil
}
