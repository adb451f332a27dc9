package records

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/slipway/slipway/pkg/infradriver"
)

// secrets is an API with one Secret.
type secrets struct {
	value []byte
	err   error
}

func (s *secrets) SystemSecret(context.Context, string, string) ([]byte, bool, error) {
	return s.value, s.value != nil, nil
}

func (s *secrets) SetSystemSecret(_ context.Context, _, _ string, value []byte) error {
	if s.err == nil {
		s.value = value
	}
	return s.err
}

type master struct {
	infradriver.Node
	writes int
	err    error
}

func (m *master) WriteFiles(context.Context, ...infradriver.File) error { m.writes++; return m.err }

func TestAChangeReachesTheAPIFirstAndThenEachMaster(t *testing.T) {
	var store Store
	var warnings []string
	first, api, well, ill := &Record{UID: "uid", Generation: 1}, &secrets{}, &master{}, &master{err: errors.New("disk full")}
	copies := Copies{API: api, Masters: map[string]infradriver.Node{"well": well, "ill": ill}, Warn: func(message string) { warnings = append(warnings, message) }}
	store.Begin(first)

	check(t, store.Update(t.Context(), copies, func(*Record) {}))
	api.err = errors.New("no leader")
	if err := store.Update(t.Context(), copies, func(r *Record) { r.Restoring = true }); err == nil || well.writes > 0 || store.Current() != first {
		t.Fatalf("what is no change, or is not in the API, has reached a master or the run: %v", err)
	}
	api.err = nil
	check(t, store.Update(t.Context(), copies, func(r *Record) { r.ExtraSANs = []string{"a"} }))
	stored, err := FromSecret(t.Context(), api)
	if err != nil || stored.Generation != 2 || stored.Restoring || first.ExtraSANs != nil || well.writes != 1 || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "ill keeps") {
		t.Errorf("got %+v, %v, after %d writes and the warnings %q", stored, err, well.writes, warnings)
	}
}

func TestTheAPIsCopyIsReplacedUnlessItIsCurrentAndTakenIfItIsNewer(t *testing.T) {
	own := &Record{UID: "uid", Generation: 2}
	for name, test := range map[string]struct {
		stored     []byte
		published  bool
		generation int64
	}{
		"missing": {nil, false, 2}, "damaged": {[]byte("{"), false, 2}, "the same": {own.Encode(), true, 2},
		"older": {Record{UID: "uid", Generation: 1}.Encode(), false, 2}, "newer": {Record{UID: "uid", Generation: 3}.Encode(), false, 3},
	} {
		var store Store
		store.Begin(own)
		published, err := store.IsPublished(t.Context(), &secrets{value: test.stored})
		if check(t, errors.Join(err, store.CatchUp(t.Context(), &secrets{value: test.stored}))); published != test.published || store.Current().Generation != test.generation {
			t.Errorf("%s: published %t, generation %d", name, published, store.Current().Generation)
		}
	}
}
