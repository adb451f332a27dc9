package clusterfile

import (
	"net"
	"strconv"
)

// String is what the host is called in messages: its name if the Clusterfile gives one, and
// otherwise its address, with the port unless that is 22.
func (h Host) String() string {
	switch {
	case h.Name != "":
		return h.Name
	case h.Port == 22 || h.Port == 0:
		return h.Address
	}
	return net.JoinHostPort(h.Address, strconv.Itoa(h.Port))
}
