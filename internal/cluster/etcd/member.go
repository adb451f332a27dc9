package etcd

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Member is one of etcd's.
type Member struct {
	ID uint64
	// Name is its node's. It is empty until the member has started.
	Name    string
	Learner bool
	// Err says why the member is not healthy.
	Err error

	peers []string
}

func (m Member) String() string { return cmp.Or(m.Name, strings.Join(m.peers, ",")) }

// IsOn reports whether the member belongs to the node with this name and these addresses.
func (m Member) IsOn(name string, addresses []netip.Prefix) bool {
	if m.Name != "" {
		return m.Name == name
	}
	return slices.ContainsFunc(m.peers, func(peer string) bool {
		parsed, err := url.Parse(peer)
		return err == nil && slices.ContainsFunc(addresses, func(a netip.Prefix) bool { return a.Addr().String() == parsed.Hostname() })
	})
}

// Voters counts the members that are not learners.
func Voters(members []Member) int {
	return len(slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Learner }))
}

// CheckRemoval returns an error unless a majority is healthy, both now and without the members that go.
func CheckRemoval(members []Member, goes func(Member) bool) error {
	for _, without := range []func(Member) bool{func(Member) bool { return false }, goes} {
		voters := 0
		var sick []string
		for _, member := range members {
			if member.Learner || without(member) {
				continue
			}
			if voters++; member.Err != nil {
				sick = append(sick, fmt.Sprintf("%s (%v)", member, member.Err))
			}
		}
		if 2*len(sick) >= voters {
			return fmt.Errorf("etcd needs a majority of %d members, and these are not healthy: %s; bring them back, or remove those first",
				voters, cmp.Or(strings.Join(sick, ", "), "none is left"))
		}
	}
	return nil
}
