// Package sockerr recognises the errors of sockets on every system. On Windows they have Winsock's
// numbers, which the constants of package syscall do not match.
package sockerr

import (
	"errors"
	"syscall"
)

// No other system has numbers this high.
const (
	winsockInUse   syscall.Errno = 10048
	winsockAborted syscall.Errno = 10053
	winsockReset   syscall.Errno = 10054
	winsockRefused syscall.Errno = 10061
)

// InUse reports that another socket has the address.
func InUse(err error) bool { return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, winsockInUse) }

// Refused reports that nothing listens at the address.
func Refused(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, winsockRefused)
}

// Broken reports that a connection ended abruptly.
func Broken(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, winsockReset) || errors.Is(err, winsockAborted)
}
