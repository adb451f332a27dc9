//go:build e2e

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"
)

// fetchPage asks as a client outside the cluster does, on a new connection. host may be empty.
func fetchPage(t *testing.T, url, host string) (string, error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Host = host
	// Without a certificate of the user's, Traefik shows one that it has signed itself.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := (&http.Client{Transport: transport, Timeout: 2 * time.Second}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body)), err
}

// wantPage waits until that many requests in a row get the page.
func wantPage(t *testing.T, url, host, want string, inARow int) {
	t.Helper()
	for good, deadline := 0, time.Now().Add(3*time.Minute); good < inARow; time.Sleep(100 * time.Millisecond) {
		got, err := fetchPage(t, url, host)
		if good++; got != want {
			good = 0
		}
		if good == 0 && time.Now().After(deadline) {
			t.Fatalf("%s (%s) gives %q and %v, want %q", url, host, got, err, want)
		}
	}
}

// addressOf waits for the one in the status of a Service or an Ingress.
func (c *cluster) addressOf(t *testing.T, namespace, object string) string {
	t.Helper()
	const path = "{.status.loadBalancer.ingress[0].ip}"
	c.kubectl(t, "wait", "--for", "jsonpath="+path, "--namespace", namespace, object, "--timeout", "2m")
	return c.get(t, path, "--namespace", namespace, object)
}

func TestALoadBalancerOnContainers(t *testing.T) {
	c := newCluster(t, "balanced", "\n  addons: {loadBalancer: {}}"+oneMaster)
	wantReady(t, c.apply(t, "--offline"), 1)
	c.loadBusybox(t, c.node("master-1"))
	c.runPod(t, "server", c.node("master-1"), 0)
	c.kubectl(t, "patch", "service", "server", "--patch", `{"spec": {"type": "LoadBalancer"}}`)

	address := c.addressOf(t, "default", "service/server")
	network := c.must(t, "docker", "network", "inspect", "slipway-"+c.name, "--format", "{{(index .IPAM.Config 0).Subnet}}")
	wantEqual(t, address+" is in "+network, netip.MustParsePrefix(network).Contains(netip.MustParseAddr(address)), true)
	wantPage(t, "http://"+address, "", "I am server", 1)
	wantEqual(t, "what a dry run finds", fmt.Sprint(c.apply(t, "--dry-run").Plan), "[]")
}
