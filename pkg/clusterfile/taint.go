package clusterfile

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// Taint keeps pods that do not tolerate it off a node.
type Taint struct {
	Key, Value string
	Effect     string // NoSchedule, PreferNoSchedule or NoExecute
}

// String returns the taint as key=value:Effect or key:Effect.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

func (t *Taint) parse(text string) error {
	pair, effect, ok := strings.Cut(text, ":")
	if !ok {
		return fmt.Errorf("%s has no effect; write key=value:NoSchedule or key:NoSchedule", quote(text))
	}
	if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; !slices.Contains(effects, effect) {
		return unknown("effect", effect, effects)
	}
	key, value, _ := strings.Cut(pair, "=")
	if err := checkLabel(key, value); err != nil {
		return err
	}
	*t = Taint{Key: key, Value: value, Effect: effect}
	return nil
}

// checkLabel applies Kubernetes' rules for the key and value of a label or taint.
func checkLabel(key, value string) error {
	const rule = "at most 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end"
	if len(content.IsLabelKey(key)) > 0 {
		return fmt.Errorf("the key %s must be %s, after an optional lower-case domain and /", quote(key), rule)
	}
	if len(content.IsLabelValue(value)) > 0 {
		return fmt.Errorf("the value %s must be empty or %s", quote(value), rule)
	}
	return nil
}
