package kubeadm

import (
	"fmt"
	"strconv"
)

// NodeMaskSize returns the prefix length of each node's pod CIDR in one address family: what the
// controller manager's node-cidr-mask-size flags say, or else 24 for IPv4 and 64 for IPv6.
func (c *Config) NodeMaskSize(ipv6 bool) int { return nodeMaskSize(c.docs, ipv6) }

func nodeMaskSize(docs object, ipv6 bool) int {
	if values := docs.flag(controllerArgs, maskFlag(docs, ipv6)); len(values) > 0 {
		size, _ := strconv.Atoi(values[len(values)-1]) // maskProblems reports a bad one
		return size
	}
	if ipv6 {
		return 64
	}
	return 24
}

// maskFlag names the flag that decides for a family. The one without a suffix serves the family
// of the first pod subnet.
func maskFlag(docs object, ipv6 bool) string {
	const plain = "node-cidr-mask-size"
	flag := plain + "-ipv4"
	if ipv6 {
		flag = plain + "-ipv6"
	}
	subnets, ok := parseSubnets(docs.text(kindCluster + ".networking.podSubnet"))
	if ok && subnets[0].Addr().Is6() == ipv6 && len(docs.flag(controllerArgs, flag)) == 0 {
		return plain
	}
	return flag
}

// CheckPodSubnet says why kubeadm would refuse the pod subnets with the layer's node masks, if it would.
func (o Overrides) CheckPodSubnet(subnets string) error {
	docs := overlay(o.docs)
	docs.set(kindCluster+".networking.podSubnet", subnets)
	return checkPodSubnet(docs)
}

func checkPodSubnet(docs object) error {
	const mostBits = 16
	subnets, _ := parseSubnets(docs.text(kindCluster + ".networking.podSubnet"))
	for _, subnet := range subnets {
		if mask := nodeMaskSize(docs, subnet.Addr().Is6()); mask <= subnet.Addr().BitLen() && mask-subnet.Bits() > mostBits {
			return fmt.Errorf("%s is too large for kubeadm, as each node gets a /%d; make it a /%d or smaller", subnet, mask, mask-mostBits)
		}
	}
	return nil
}

func maskProblems(docs object) []Problem {
	var problems []Problem
	// A longer mask leaves no address for a pod beside the gateway.
	for ipv6, longest := range map[bool]int{false: 30, true: 126} {
		flag := maskFlag(docs, ipv6)
		for _, value := range docs.flag(controllerArgs, flag) {
			if size, err := strconv.Atoi(value); err != nil || size < 1 || size > longest {
				problems = append(problems, Problem{
					Path:    controllerArgs + "." + flag,
					Message: fmt.Sprintf("must be a whole number from 1 to %d", longest),
				})
			}
		}
	}
	return problems
}
