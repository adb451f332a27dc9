package staticpod

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/slipway/slipway/internal/node/relay"
	"github.com/slipway/slipway/pkg/infradriver"
)

// Probe asks a pod what kubelet asks it. kubelet's own verdict can take minutes to reach the API
// after that has been away.
func Probe(ctx context.Context, node infradriver.Node, manifest []byte) error {
	url, err := probeURL(manifest)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return relay.Dial(node, request.URL.Port(), request.URL.Hostname()), nil
		},
		// The pods sign their own certificates. The request carries nothing, and never leaves the node.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // see above
	}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, response.Status)
	}
	return nil
}

func probeURL(manifest []byte) (string, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal(manifest, &pod); err != nil || len(pod.Spec.Containers) == 0 {
		return "", errors.Join(err, errors.New("the static pod has no container"))
	}
	container := pod.Spec.Containers[0]
	probe := cmp.Or(container.ReadinessProbe, container.LivenessProbe)
	if probe == nil || probe.HTTPGet == nil {
		return "", fmt.Errorf("the static pod %s has no probe", pod.Name)
	}
	get := probe.HTTPGet
	for _, port := range container.Ports {
		if get.Port.Type == intstr.String && port.Name == get.Port.StrVal {
			get.Port = intstr.FromInt32(port.ContainerPort)
		}
	}
	scheme := strings.ToLower(string(cmp.Or(get.Scheme, corev1.URISchemeHTTP)))
	return scheme + "://" + net.JoinHostPort(cmp.Or(get.Host, "localhost"), strconv.Itoa(get.Port.IntValue())) + get.Path, nil
}
