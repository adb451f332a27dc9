package revision

import "testing"

const (
	alone     = "initial-cluster=b=https://b"
	joined    = "initial-cluster=a=https://a,b=https://b"
	protected = "initial-cluster-state=existing"
)

func etcdManifest(image string, flags ...string) string {
	text := "spec:\n  containers:\n  - command:\n    - etcd\n"
	for _, flag := range append(flags, "initial-cluster-token=kept") {
		text += "    - --" + flag + "\n"
	}
	return text + "    image: " + image + "\n"
}

func TestProtectChangesOneLine(t *testing.T) {
	const comment = "# - --initial-cluster-state=existing\n"
	for name, test := range map[string]struct{ now, want string }{
		"a founder":        {etcdManifest("etcd", alone), etcdManifest("etcd", alone, protected)},
		"one that joined":  {etcdManifest("etcd", joined, protected), etcdManifest("etcd", joined, protected)},
		"the state new":    {etcdManifest("etcd", "initial-cluster-state=new", alone), etcdManifest("etcd", protected, alone)},
		"a person's words": {comment + etcdManifest("etcd", alone), comment + etcdManifest("etcd", alone, protected)},
	} {
		got := Protect([]byte(test.now))
		if string(got) != test.want || !Protected(got) || Protected([]byte(test.now)) != (test.now == test.want) {
			t.Errorf("%s: got:\n%s", name, got)
		}
	}
}

func TestAManifestOfAnyShapeCanBeProtected(t *testing.T) {
	for _, manifest := range []string{
		`{spec: {containers: [{command: [etcd, --name=b]}]}}`,
		`{spec: {containers: [{command: [etcd, --initial-cluster-state=existing], args: [--name, b, --initial-cluster-state, new]}]}}`,
		etcdManifest("etcd", "name=b", "initial-cluster-state=existing", "initial-cluster-state=new"),
	} {
		if got := Protect([]byte(manifest)); Protected([]byte(manifest)) || !Protected(got) || flagOf(got, "--name") != "b" {
			t.Errorf("%s became:\n%s", manifest, got)
		}
	}
	for _, noPod := range []string{"", "{", "spec: {}"} {
		if got := Protect([]byte(noPod)); string(got) != noPod || Protected(got) {
			t.Errorf("%q became %q", noPod, got)
		}
	}
}

func TestWithMembership(t *testing.T) {
	if got := WithMembership([]byte(etcdManifest("etcd", alone)), "a=https://a,b=https://b"); string(got) != etcdManifest("etcd", joined, protected) {
		t.Errorf("got:\n%s", got)
	}
}
