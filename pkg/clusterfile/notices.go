package clusterfile

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/slipway/slipway/internal/cluster/kubeadm"
)

// Notices returns, a sentence each, what Slipway does differently from the tool that the file
// was written for, and then what is allowed in the file but probably not meant.
func (c *Clusterfile) Notices() []string {
	var notices []string
	for _, notice := range c.notices {
		notices = append(notices, notice.String())
	}
	for _, image := range c.Spec.Image {
		if isUnsupportedBase(image) {
			notices = append(notices, fmt.Sprintf("apply will refuse %s: Slipway installs Kubernetes 1.%d to 1.%d; name one of those in spec.image, such as %s",
				image, kubeadm.OldestMinor, kubeadm.NewestMinor, DefaultImage))
		}
	}
	masters := 0
	for _, host := range c.Hosts() {
		if host.IsMaster() {
			masters++
		}
	}
	if masters > 0 && masters%2 == 0 {
		notices = append(notices, fmt.Sprintf("%d masters survive no more failures than %d, because a majority must be up; an odd number is better", masters, masters-1))
	}
	return notices
}

var baseName = regexp.MustCompile(`^kubernetes:v1\.(\d{1,4})\.\d+`)

func isUnsupportedBase(image string) bool {
	match := baseName.FindStringSubmatch(image)
	if match == nil {
		return false
	}
	minor, _ := strconv.Atoi(match[1]) // it is a few digits
	return minor < kubeadm.OldestMinor || minor > kubeadm.NewestMinor
}
