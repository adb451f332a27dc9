package etcd

import (
	"errors"
	"net/netip"
	"testing"
	"unicode"
)

func TestRemovalKeepsAMajority(t *testing.T) {
	// Each letter is a member: healthy, sick or learner. A capital one goes.
	for letters, allowed := range map[string]bool{
		"Hhh": true, "Shh": true, "HHh": true, "Hh": true, "Lh": true, "Shhhs": true,
		"H": false, "Hhs": false, "Sh": false, "Ssh": false, "Hhhss": false, "Hl": false,
	} {
		var members []Member
		for _, letter := range letters {
			member := Member{Name: string(letter), Learner: unicode.ToLower(letter) == 'l'}
			if unicode.ToLower(letter) == 's' {
				member.Err = errors.New("down")
			}
			members = append(members, member)
		}
		if err := CheckRemoval(members, func(m Member) bool { return unicode.IsUpper(rune(m.Name[0])) }); (err == nil) != allowed {
			t.Errorf("%s: got %v", letters, err)
		}
	}
}

func TestAMemberThatNeverStartedIsKnownByItsAddress(t *testing.T) {
	member := Member{peers: []string{"https://[fd00::1]:2380"}}
	if !member.IsOn("a", []netip.Prefix{netip.MustParsePrefix("fd00::1/64")}) || member.IsOn("", []netip.Prefix{netip.MustParsePrefix("fd00::10/64")}) {
		t.Error("the member is on the wrong node")
	}
}
