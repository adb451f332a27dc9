package kube

import "testing"

func TestNamesAreAddedToKubeadmsDocumentOnce(t *testing.T) {
	const rest = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nofALaterVersion: 16777216\n"
	const want = "apiServer:\n  certSANs:\n  - localhost\n  - api.test\n" + rest
	for _, document := range []string{"apiServer: {certSANs: [localhost]}\n" + rest, "apiServer: {}\n" + rest, want} {
		if got, err := withCertSANs(document, []string{"localhost", "api.test"}); got != want || err != nil {
			t.Errorf("from %q: got %q, %v", document, got, err)
		}
	}
	for _, document := range []string{"", "[", "apiServer: {certSANs: 1}\n" + rest} {
		if got, err := withCertSANs(document, []string{"api.test"}); err == nil {
			t.Errorf("from %q: got %q", document, got)
		}
	}
}
