package observe

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAnUnreadableValueSuggestsARestore(t *testing.T) {
	undecryptable := apierrors.NewInternalError(errors.New("no matching prefix found"))
	passing := &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusInternalServerError, Message: "etcdserver: leader changed"}}
	for answer, want := range map[error]bool{undecryptable: true, passing: false} {
		got := explainUnanswered(fmt.Errorf("read the cluster's record: %w", answer))
		if !errors.Is(got, answer) || strings.Contains(got.Error(), "slipway restore") != want {
			t.Errorf("got %q", got)
		}
	}
}
