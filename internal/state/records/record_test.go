package records

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/clusterfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sampleRecord() *Record {
	return &Record{
		Format: recordFormat, Name: "demo", UID: "uid", Generation: 4, VIP: netip.MustParseAddr("10.103.97.2"),
		Nodes: []Node{{
			Name: "m", Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.2/24")}, Roles: []clusterfile.Role{clusterfile.RoleMaster},
			PodCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/24")},
		}, {Name: "not yet created"}},
	}
}

func TestARecordSurvivesEncoding(t *testing.T) {
	got, err := Decode(sampleRecord().Encode())
	check(t, err)
	if !reflect.DeepEqual(got, sampleRecord()) {
		t.Errorf("got %+v", got)
	}
}

func TestDecodeRecordRefuses(t *testing.T) {
	for content, want := range map[string]string{
		``:                                "damaged",
		`{}`:                              "damaged",
		`{"format": 1}`:                   "damaged",
		`{"format": 1, "uid": "u", "no`:   "damaged",
		`{"format": 3, "nodes": "other"}`: "newer Slipway",
	} {
		if _, err := Decode([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestTheGenerationGrowsOnlyWithAChange(t *testing.T) {
	for name, test := range map[string]struct {
		previous   *Record
		kubernetes string
		uid        string
		generation int64
	}{
		"first":   {nil, "", "fresh", 1},
		"same":    {sampleRecord(), "", "uid", 4},
		"changed": {sampleRecord(), "v1.35.0", "uid", 5},
	} {
		next := sampleRecord()
		next.Format, next.UID, next.Generation, next.Kubernetes = 0, "fresh", 0, test.kubernetes
		if next.Follow(test.previous); next.UID != test.uid || next.Generation != test.generation {
			t.Errorf("%s: uid %s, generation %d", name, next.UID, next.Generation)
		}
	}
}

func usualMask(ipv6 bool) int {
	if ipv6 {
		return 64
	}
	return 24
}

// Nodes come and go at random. Each keeps its ranges, and a new one gets the lowest free ones.
func TestPodCIDRsAreStableDisjointAndLowest(t *testing.T) {
	subnets := []netip.Prefix{netip.MustParsePrefix("100.64.0.0/20"), netip.MustParsePrefix("fd00::/56")}
	ranges := func(slot int) []netip.Prefix {
		return []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("100.64.%d.0/24", slot)), netip.MustParsePrefix(fmt.Sprintf("fd00:0:0:%x::/64", slot))}
	}
	random := rand.New(rand.NewPCG(1, 2))
	var record Record
	var owners [16]string
	for round := range 300 {
		record.Nodes = slices.DeleteFunc(record.Nodes, func(node Node) bool {
			leaves := random.IntN(4) == 0
			if leaves {
				owners[slices.Index(owners[:], node.Name)] = ""
			}
			return leaves
		})
		for i := range random.IntN(len(owners) - len(record.Nodes) + 1) {
			name := fmt.Sprint(round, "-", i)
			record.Nodes, owners[slices.Index(owners[:], "")] = append(record.Nodes, Node{Name: name}), name
		}
		check(t, record.AssignPodCIDRs(subnets, usualMask))
		for _, node := range record.Nodes {
			if want := ranges(slices.Index(owners[:], node.Name)); !slices.Equal(node.PodCIDRs, want) {
				t.Fatalf("round %d: %s has %v, want %v", round, node.Name, node.PodCIDRs, want)
			}
		}
	}
}

func TestPodCIDRsAtTheLimits(t *testing.T) {
	for _, test := range []struct {
		subnet  string
		nodes   int
		refusal string
	}{
		{"100.64.0.0/23", 2, ""},
		{"100.64.0.0/23", 3, "no /24 left for n2"},
		{"100.64.0.0/25", 1, "no /24 left for n0"},
		{"100.64.0.0/10", 5000, ""},
	} {
		var record Record
		for i := range test.nodes {
			record.Nodes = append(record.Nodes, Node{Name: fmt.Sprint("n", i)})
		}
		err := record.AssignPodCIDRs([]netip.Prefix{netip.MustParsePrefix(test.subnet)}, usualMask)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%d nodes in %s: got %v", test.nodes, test.subnet, err)
		}
	}
}
