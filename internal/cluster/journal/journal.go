// Package journal keeps, in the cluster, who has changed it with Slipway, when and how.
package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/cluster/kube"
)

const (
	configMap, key = "slipway-history", "history.jsonl"
	// These keep the whole well below a ConfigMap's 1 MiB.
	maxBytes, maxDetails, maxDetailBytes = 512 << 10, 20, 200
)

// Outcome is how a command has ended.
type Outcome string

// The values of Outcome. A command that is killed stays Unfinished.
const (
	Unfinished Outcome = "unfinished"
	Succeeded  Outcome = "succeeded"
	Failed     Outcome = "failed"
)

// Entry is one command. Time is when it began, and tells it from others.
type Entry struct {
	Time     time.Time `json:"time"`
	Operator string    `json:"operator"`
	Command  string    `json:"command"`
	Outcome  Outcome   `json:"outcome"`
	Details  []string  `json:"details,omitempty"`
}

// Write adds an entry, or replaces its earlier state.
func Write(ctx context.Context, api *kube.API, entry Entry) error {
	return api.EditSystemText(ctx, configMap, key, func(text string) string { return with(text, entry) })
}

// with drops the oldest lines that no longer fit. Those that it cannot read may be a later release's, and stay.
func with(text string, entry Entry) string {
	details := slices.Clone(entry.Details)
	if len(details) > maxDetails {
		details = append(details[:maxDetails], fmt.Sprintf("and %d more", len(details)-maxDetails))
	}
	for i, detail := range details {
		if len(detail) > maxDetailBytes {
			details[i] = strings.ToValidUTF8(detail[:maxDetailBytes], "") + "..."
		}
	}
	entry.Details = details
	encoded, _ := json.Marshal(entry) // plain data always encodes
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		var other Entry
		return json.Unmarshal([]byte(line), &other) == nil && other.Time.Equal(entry.Time) && other.Operator == entry.Operator
	})
	for text = strings.Join(lines, "") + string(encoded) + "\n"; len(text) > maxBytes; {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// Read returns the entries, the oldest first.
func Read(ctx context.Context, api *kube.API) ([]Entry, error) {
	text, err := api.SystemText(ctx, configMap, key)
	return parse(text), err
}

func parse(text string) (entries []Entry) {
	for line := range strings.Lines(text) {
		if entry := (Entry{}); json.Unmarshal([]byte(line), &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}
