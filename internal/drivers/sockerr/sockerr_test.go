package sockerr

import (
	"net"
	"os"
	"syscall"
	"testing"
)

func TestEachSystemsNumbersAreKnown(t *testing.T) {
	type kind struct{ inUse, refused, broken bool }
	for want, numbers := range map[kind][]syscall.Errno{
		{inUse: true}:   {syscall.EADDRINUSE, 10048},
		{refused: true}: {syscall.ECONNREFUSED, 10061},
		{broken: true}:  {syscall.ECONNRESET, syscall.EPIPE, 10053, 10054},
		{}:              {syscall.EACCES, 10013},
	} {
		for _, number := range numbers {
			err := &net.OpError{Err: os.NewSyscallError("call", number)}
			if got := (kind{InUse(err), Refused(err), Broken(err)}); got != want {
				t.Errorf("%d: got %+v, want %+v", number, got, want)
			}
		}
	}
}
