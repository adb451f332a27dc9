//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway/slipway/test/internal/busybox"
)

//go:embed probe.sh
var probeScript string

const (
	probeAnswer  = "resolved\n"
	pollInterval = 100 * time.Millisecond
)

// untilUsable returns once create has ended and its cluster is usable. The test starts as soon as there
// is a kubeconfig, which every contender has long before its DNS answers.
func (l *lab) untilUsable(ctx context.Context, made cluster, create ...string) error {
	if err := os.RemoveAll(made.kubeconfig); err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		_, err := command(ctx, nil, create...)
		return err
	})
	both.Go(func() error { return awaitUsable(ctx, made, l.probeImage) })
	return both.Wait()
}

// awaitUsable is the test that stops the clock, whoever made the cluster: every node is Ready, and
// a pod resolves the name of a Service.
func awaitUsable(ctx context.Context, made cluster, probeImage []byte) error {
	var api *corev1client.CoreV1Client
	if err := await(ctx, "a kubeconfig", func() (err error) {
		api, err = made.connect()
		return err
	}); err != nil {
		return err
	}
	if err := await(ctx, "every node to be Ready", func() error { return checkNodes(ctx, api, made.nodes) }); err != nil {
		return err
	}
	if _, err := command(ctx, probeImage, "docker", "exec", "--interactive", made.probe.container,
		"ctr", "--namespace", "k8s.io", "images", "import", "--local", "-"); err != nil {
		return err
	}

	pods, probe := api.Pods(metav1.NamespaceDefault), probePod(made.probe.name)
	if err := await(ctx, "a pod to be admitted", func() error {
		_, err := pods.Create(ctx, probe, metav1.CreateOptions{})
		return err
	}); err != nil {
		return err
	}
	return await(ctx, "a pod to resolve a Service name", func() error {
		log, err := pods.GetLogs(probe.Name, &corev1.PodLogOptions{}).MaxRetries(0).DoRaw(ctx)
		if err == nil && !bytes.HasPrefix(log, []byte(probeAnswer)) {
			return errors.New("it has had no answer")
		}
		return err
	})
}

// checkStillUsable is that test for a cluster which has passed it before: its pod must answer anew.
func checkStillUsable(ctx context.Context, made cluster) error {
	api, err := made.connect()
	if err != nil {
		return err
	}
	if err := checkNodes(ctx, api, made.nodes); err != nil {
		return err
	}
	fromNow := &corev1.PodLogOptions{Follow: true, TailLines: new(int64)}
	log, err := api.Pods(metav1.NamespaceDefault).GetLogs(probePod(made.probe.name).Name, fromNow).Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	if line, err := bufio.NewReader(log).ReadString('\n'); line != probeAnswer {
		return errors.Join(fmt.Errorf("the probe said %q", line), err)
	}
	return nil
}

// removeProbe ends the pod of a test that has passed.
func removeProbe(ctx context.Context, made cluster) error {
	api, err := made.connect()
	if err != nil {
		return err
	}
	return api.Pods(metav1.NamespaceDefault).Delete(ctx, probePod(made.probe.name).Name, metav1.DeleteOptions{})
}

func (c cluster) connect() (*corev1client.CoreV1Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // the client's own rate limit would be timed too
	return corev1client.NewForConfig(config)
}

func checkNodes(ctx context.Context, api corev1client.NodesGetter, wanted int) error {
	nodes, err := api.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	ready := 0
	for _, node := range nodes.Items {
		if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			ready++
		}
	}
	if ready != wanted {
		return fmt.Errorf("%d of %d nodes are Ready", ready, wanted)
	}
	return nil
}

// probePod goes through the scheduler, as a user's pod does.
func probePod(node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "probe-" + node},
		Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: new(int64),
			NodeSelector:                  map[string]string{corev1.LabelHostname: node},
			Containers:                    []corev1.Container{{Name: "probe", Image: busybox.Name, Command: []string{"sh", "-c", probeScript}, ImagePullPolicy: corev1.PullNever}},
		},
	}
}

// await repeats check until it passes. If ctx ends first, the error holds its last complaint.
func await(ctx context.Context, what string, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		case <-time.After(pollInterval):
		}
	}
}
