package etcd

import (
	"slices"
	"testing"
)

func TestOnlyAMajorityOutvotesAMember(t *testing.T) {
	a, b, c, later := Digest{"now", 1}, Digest{"now", 2}, Digest{"now", 3}, Digest{"later", 4}
	for name, test := range map[string]struct {
		digests []Digest
		voters  int
		wrong   []int
		split   bool
	}{
		"all agree":                {[]Digest{a, a, a}, 3, nil, false},
		"one differs":              {[]Digest{a, b, a}, 3, []int{1}, false},
		"one has just compacted":   {[]Digest{a, later, a}, 3, nil, false},
		"one gave no answer":       {[]Digest{a, {}, a}, 3, nil, false},
		"two of two differ":        {[]Digest{a, b}, 2, nil, true},
		"all differ":               {[]Digest{a, b, c}, 3, nil, true},
		"two of five are too few":  {[]Digest{a, a, b}, 5, nil, true},
		"three of five are enough": {[]Digest{b, a, a, c, a}, 5, []int{0, 3}, false},
	} {
		if wrong, split := Outvoted(test.digests, test.voters); !slices.Equal(wrong, test.wrong) || split != test.split {
			t.Errorf("%s: got %v, split %t", name, wrong, split)
		}
	}
}
