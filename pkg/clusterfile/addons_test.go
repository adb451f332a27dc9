package clusterfile

import (
	"fmt"
	"strings"
	"testing"
)

func withAddons(addons, hosts string) string {
	return "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: a}, spec: {addons: {" + addons + "}, hosts: [{roles: [master], " + hosts + "}]}}\n"
}

func TestAddonsSurviveTheRecord(t *testing.T) {
	text, err := mustLoad(t, withAddons("ingress: {}, metrics: {version: v1}, loadBalancer: {addresses: [192.0.2.7, 192.0.2.16/30, 192.0.2.8 - 192.0.2.9]}", "ips: [192.0.2.1]")+
		"---\n{apiVersion: slipway/v1, kind: Config, metadata: {name: c}, spec: {match: slipway/ingress, path: a, data: b}}").Redacted()
	if err != nil {
		t.Fatal(err)
	}
	addons := mustLoad(t, string(text)).Spec.Addons
	const want = "map[slipway/ingress: slipway/load-balancer: slipway/metrics:v1] [192.0.2.7 192.0.2.16-192.0.2.19 192.0.2.8-192.0.2.9]"
	if got := fmt.Sprint(addons.Versions(), addons.LoadBalancer.Addresses); got != want {
		t.Errorf("got %s", got)
	}
}

func TestFaultyAddonsAreRefused(t *testing.T) {
	addresses := func(list string) string {
		return withAddons("loadBalancer: {addresses: ["+list+"]}", "ips: [192.0.2.1]")
	}
	mustLoad(t, withAddons("loadBalancer: {}", "container: {}"))
	for text, want := range map[string]string{
		withAddons("loadBalancer: {}", "ips: [192.0.2.1]"):       "needs addresses",
		withAddons("ingress: null", "container: {}"):             "write ingress: {} to turn it on",
		withAddons("metrics: {version: 'a b'}", "container: {}"): "is not the tag of an image",
		addresses("192.0.2.9-192.0.2.8"):                         "ends before it begins",
		addresses("192.0.2.9-20"):                                "is not an address",
		addresses("192.0.2.9-2001:db8::1"):                       "is not an address",
		addresses("127.0.0.1"):                                   "is not an address",
		addresses("192.0.2.9/28"):                                "has host bits set",
		addresses("192.0.2.8/29, 192.0.2.15"):                    "list each address once",
		addresses("10.95.255.250-10.96.0.0"):                     "10.96.0.0/22",
		addresses("10.103.97.0/24"):                              "10.103.97.2",
		addresses("2001:db8::1"):                                 "IP family",

		strings.Replace(withAddons("", "container: {}"), "addons: {}", "image: [slipway/metrics:v1]", 1): "turn it on with spec.addons.metrics",
	} {
		if _, err := Load(strings.NewReader(text), LoadOptions{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
