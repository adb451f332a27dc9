//go:build linux

package main

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

const sctpTest = "[sig-network] Netpol [Feature:SCTPConnectivity] [LinuxOnly] NetworkPolicy between server and client using SCTP "

// needSCTP are the tests whose pods listen on SCTP. They are named one by one, so that a new test is never left out unseen.
var needSCTP = []string{
	sctpTest + "should support a 'default-deny-ingress' policy [Feature:NetworkPolicy]",
	sctpTest + "should enforce policy based on Ports [Feature:NetworkPolicy]",
	sctpTest + "should enforce policy to allow traffic only from a pod in a different namespace based on PodSelector and NamespaceSelector [Feature:NetworkPolicy]",
}

// testsThatCannotRun gives the reason for each test that this machine lacks something for.
// The lab's nodes share its kernel.
func testsThatCannotRun() (map[string]string, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, unix.IPPROTO_SCTP)
	if err == nil {
		return nil, unix.Close(socket)
	}
	if !errors.Is(err, unix.EPROTONOSUPPORT) && !errors.Is(err, unix.ESOCKTNOSUPPORT) {
		return nil, fmt.Errorf("find out whether the kernel has SCTP: %w", err)
	}
	reasons := map[string]string{}
	for _, test := range needSCTP {
		reasons[test] = "the kernel has no SCTP"
	}
	return reasons, nil
}
