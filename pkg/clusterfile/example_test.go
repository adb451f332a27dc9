package clusterfile_test

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway/slipway/pkg/clusterfile"
)

func ExampleLoad() {
	const file = `
apiVersion: slipway/v1
kind: Cluster
metadata: {name: demo}
spec:
  image: kubernetes:v1.34.3
  hosts:
    - roles: [master]
      container: {}
    - roles: [worker]
      container: {count: 2}
`
	c, err := clusterfile.Load(strings.NewReader(file), clusterfile.LoadOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, host := range c.Hosts() {
		fmt.Println(host.Name, host.Roles)
	}
	// Output:
	// demo-master-1 [master]
	// demo-node-1 [node]
	// demo-node-2 [node]
}

func ExampleError() {
	const file = `apiVersion: slipway/v1
kind: Cluster
metadata: {name: demo}
spec:
  image: kubernetes:v1.34.3
  hosts:
    - roles: [mastre]
      container: {cuont: 3}
`
	_, err := clusterfile.Load(strings.NewReader(file), clusterfile.LoadOptions{Filename: "demo.yaml"})
	if refusal, ok := errors.AsType[*clusterfile.Error](err); ok {
		for _, problem := range refusal.Problems {
			fmt.Println(problem)
		}
	}
	// Output:
	// demo.yaml:7: spec.hosts[0].roles[0]: unknown role "mastre"; did you mean "master"?
	// demo.yaml:8: spec.hosts[0].container: unknown field "cuont"; did you mean "count"?
}

func ExampleLoad_template() {
	const file = `apiVersion: slipway/v1
kind: Cluster
metadata: {name: {{ .Values.name }}}
spec:
  image: kubernetes:v1.34.3
  hosts:
    - roles: [master]
      container: {count: {{ .Values.masters | default 1 }}}
`
	c, err := clusterfile.Load(strings.NewReader(file), clusterfile.LoadOptions{Set: []string{"name=shop"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(c.Hosts()[0].Name)
	// Output: shop-master-1
}
