package kubeconfig

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"
)

// However the user's file is written, it means what it should once a context has been added.
func FuzzRestyle(f *testing.F) {
	f.Add("# mine\napiVersion: v1\nkind: Config\nclusters:\n- name: a # first\n  cluster: &c {server: 'https://a.test'}\n- {name: b, cluster: *c}\ncontexts: null\ncurrent-context: a\n")
	f.Add("users: &u []\ncontexts: *u\n<<: {clusters: [{name: slipway-demo}]}\n---\n")
	f.Add(`{"kind": "Config", "users": [{"name": "a", "user": {"token": "t"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := decode([]byte(text))
		if err != nil {
			return
		}
		before, err := encode(config)
		if err != nil {
			return
		}
		const name = "slipway-demo"
		config.Clusters[name], config.AuthInfos[name] = &api.Cluster{Server: "https://demo.test"}, &api.AuthInfo{Token: "t"}
		config.Contexts[name], config.CurrentContext = &api.Context{Cluster: name, AuthInfo: name}, name
		after, err := encode(config)
		if err != nil {
			t.Fatal(err)
		}
		if written := restyle([]byte(text), before, after); !means(written, after) {
			t.Errorf("wrote:\n%s\nwhich does not mean:\n%s", written, after)
		}
	})
}
