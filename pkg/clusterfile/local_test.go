package clusterfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestThisMachineAsANode(t *testing.T) {
	native := func(groups string) string {
		return "{apiVersion: slipway/v1, kind: Cluster, metadata: {name: a}, spec: {hosts: [" + groups + "]}}"
	}
	for text, want := range map[string]string{
		native("{roles: [master], local: true}"):                                                   "local localhost;",
		native("{roles: [master], ips: [192.0.2.1]}, {roles: [node], local: true, names: [here]}"): "ssh 192.0.2.1;local here;",
		strings.Split(sealosFile, "  hosts")[0]:                                                    "local localhost;",
		native("{roles: [master], local: true}, {roles: [node], local: true}"):                     "listed twice",
		native("{roles: [master], local: true, ips: [192.0.2.1]}"):                                 "has both ips and local",
		native("{roles: [master], local: false}"):                                                  "has no hosts",
		strings.Split(sealosFile, "  hosts")[0] + "  hosts: [{roles: [master], ips: []}]":          "there are no hosts",
		strings.Split(sealosFile, "  hosts")[0] + "  host: [{roles: [master], ips: [192.0.2.1]}]":  "there are no hosts",
		strings.Split(sealosFile, "  hosts")[0] + "hosts: [{roles: [master], ips: [192.0.2.1]}]":   "there are no hosts",
		native(""): "there are no hosts",
	} {
		file, err := Load(strings.NewReader(text), LoadOptions{})
		got := fmt.Sprint(err)
		if err == nil {
			got = ""
			for _, host := range file.Hosts() {
				got += host.Driver + " " + host.String() + ";"
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
