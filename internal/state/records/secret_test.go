package records

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheOriginalIsToldFromItsCopy(t *testing.T) {
	original, restored := &Record{UID: "4f2c", Generation: 7}, &Record{UID: "4f2c", Generation: 7, Restoring: true}
	answer, err := json.Marshal(corev1.Secret{Data: map[string][]byte{secretKey: original.Encode()}})
	if err != nil || !original.IsStoredAs(answer) || restored.IsStoredAs(answer) {
		t.Errorf("the original: %v, the copy: %v, %v", original.IsStoredAs(answer), restored.IsStoredAs(answer), err)
	}
}
