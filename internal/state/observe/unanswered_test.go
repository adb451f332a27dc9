package observe

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway/slipway/internal/state/records"
)

func TestOnlyAnUnreadableValueSuggestsARestore(t *testing.T) {
	undecryptable := apierrors.NewInternalError(errors.New("no matching prefix found"))
	passing := &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusInternalServerError, Message: "etcdserver: leader changed"}}
	own, external := &records.Record{}, &records.Record{}
	own.Fixed.EtcdDataDir = "/var/lib/etcd"
	for name, tc := range map[string]struct {
		answer          error
		record          *records.Record
		causes, restore bool
	}{
		"unreadable":           {undecryptable, own, true, true},
		"in an external etcd":  {undecryptable, external, true, false},
		"with no record":       {undecryptable, nil, true, false},
		"a change of a leader": {passing, own, false, false},
	} {
		got := explainUnanswered(fmt.Errorf("read the cluster's record: %w", tc.answer), tc.record)
		if !errors.Is(got, tc.answer) || strings.Contains(got.Error(), "encryption key") != tc.causes || strings.Contains(got.Error(), "slipway restore") != tc.restore {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
