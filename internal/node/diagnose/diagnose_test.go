package diagnose

import "testing"

func TestCrashWatch(t *testing.T) {
	for name, test := range map[string]struct {
		looks []string
		want  string
	}{
		"a mistyped flag":           {[]string{"kube-apiserver 1 1 p", "kube-apiserver 2 1 p"}, "kube-apiserver"},
		"one restart":               {[]string{"etcd 0 1 p", "etcd 1 1 p"}, ""},
		"restarts before the watch": {[]string{"coredns 9 4 p", "coredns 9 4 p"}, ""},
		"it got going":              {[]string{"kube-apiserver 1 90 p", "kube-apiserver 3 90 p"}, ""},
		"it has only just started":  {[]string{"etcd 1 90 p", "etcd 2 0 p"}, ""},
		"replicas on one node":      {[]string{"coredns 1 4 p\ncoredns 2 4 q"}, ""},
		"kubelet keeps exiting":     {[]string{"kubelet 3 0 -", "kubelet 7 0 -"}, "kubelet.service"},
		"kubelet exits a few times": {[]string{"kubelet 3 0 -", "kubelet 6 0 -"}, ""},
		"its count was reset":       {[]string{"kubelet 9 0 -", "kubelet 0 0 -", "kubelet 4 0 -"}, "kubelet.service"},
		"systemd does not answer":   {[]string{"kubelet  0 -\n\nnoise"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var watch CrashWatch
			for i, report := range test.looks {
				want := ""
				if i == len(test.looks)-1 {
					want = test.want
				}
				if source, found := watch.findCrash(report); source != want || found != (want != "") {
					t.Errorf("look %d: got %q, %t, want %q", i, source, found, want)
				}
			}
		})
	}
}
