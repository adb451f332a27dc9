package base

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
	"github.com/slipway/slipway/pkg/clusterfile"
)

func TestTheManualHasTheVersionsOfTheCode(t *testing.T) {
	read := func(name string) string {
		content, err := os.ReadFile("../../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	page, bare := read("docs/images.md"), func(version string) string { return strings.TrimPrefix(version, "v") }
	release, _ := UpstreamVersion(clusterfile.DefaultImage)
	for _, want := range []string{
		fmt.Sprintf("works for Kubernetes 1.%d to 1.%d", kubeadm.OldestMinor, kubeadm.NewestMinor),
		"3. `" + clusterfile.DefaultImage + "`",
		containerdVersion + "/containerd-static-" + bare(containerdVersion) + "-",
		runcVersion + "/runc.ARCH", runcVersion + "/runc.sha256sum",
		cniVersion + "/cni-plugins-linux-ARCH-" + cniVersion + ".tgz",
		"helm-" + helmVersion + "-", registryVersion + "/registry_" + bare(registryVersion) + "_",
		"haproxy:" + haproxyVersion + "`", LocalPathProvisioner + ":" + localPathVersion + "`", "busybox:" + busyboxVersion + "`",
		"kube-proxy:" + nftTag + "`", NetworkPolicies + ":" + policiesVersion + "`", "keepalived " + keepalivedVersion,
	} {
		if !strings.Contains(page, want) {
			t.Errorf("docs/images.md lacks %q", want)
		}
	}
	for minor := kubeadm.OldestMinor; minor <= kubeadm.NewestMinor; minor++ {
		v, err := upstreamVersions(fmt.Sprintf("v1.%d.0", minor))
		cells := fmt.Sprintf("| %s | %s | %s |", v.Etcd, v.CoreDNS, v.Pause)
		if err != nil || !regexp.MustCompile(fmt.Sprintf(`(?m)^\| [0-9., ]*1\.%d\b[0-9., ]*%s$`, minor, regexp.QuoteMeta(cells))).MatchString(page) {
			t.Errorf("docs/images.md lacks the row of 1.%d %s (%v)", minor, cells, err)
		}
	}

	if !strings.Contains(read("docs/tested.md"), "With `make test-latest`, 1.31.4 and "+bare(release)+":") {
		t.Errorf("docs/tested.md does not say what has run with %s", release)
	}
	if !strings.Contains(read("Clusterfile.example.yaml"), clusterfile.DefaultImage) {
		t.Errorf("the example does not show %s", clusterfile.DefaultImage)
	}
	goVersion := regexp.MustCompile(`(?m)^go (1\.\d+)`).FindStringSubmatch(read("go.mod"))[1]
	if !strings.Contains(read("docs/install.md"), "needs Go "+goVersion+".") {
		t.Errorf("docs/install.md does not ask for Go %s", goVersion)
	}
}
