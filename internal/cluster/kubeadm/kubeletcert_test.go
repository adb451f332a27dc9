package kubeadm

import "testing"

func TestTheKubeletsCertificateFollowsItsFolder(t *testing.T) {
	config := &Config{docs: object{kindJoin: object{"nodeRegistration": object{"kubeletExtraArgs": []any{arg("cert-dir", "/data/pki/")}}}}}
	for want, got := range map[string]string{
		UsualKubeletClientCert:                 config.KubeletClientCert(true, nil),
		"/data/pki/kubelet-client-current.pem": config.KubeletClientCert(false, nil),
		"/own/kubelet-client-current.pem":      config.KubeletClientCert(false, map[string]string{"cert-dir": "own"}),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
