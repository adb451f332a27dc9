package phases

import _ "embed"

var (
	//go:embed scripts/kubeadm.sh
	kubeadmScript string
	//go:embed scripts/dns-probe.sh
	dnsProbeScript string
)
