package kubeconfig

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"
)

const (
	noteExtension = "slipway"
	noteFormat    = 1
)

// note is kept as an extension of our context, so that it goes wherever the file goes.
type note struct {
	Format int `json:"format"`
	// Previous is the context that was current before this one.
	Previous string `json:"previous-context"`
}

// previousOf returns the context that was current before the named one, if that is known.
func previousOf(context *api.Context, name string) (string, error) {
	if context == nil {
		return "", nil
	}
	extension, ok := context.Extensions[noteExtension].(*runtime.Unknown)
	if !ok {
		return "", nil
	}
	var n note
	err := json.Unmarshal(extension.Raw, &n)
	switch {
	case n.Format > noteFormat:
		return "", fmt.Errorf("the kubeconfig context %s was written by a newer Slipway (format %d); upgrade Slipway", name, n.Format)
	case err != nil:
		return "", fmt.Errorf("the kubeconfig context %s has a damaged %q extension; delete the extension: %w", name, noteExtension, err)
	}
	return n.Previous, nil
}

func setPrevious(context *api.Context, name, previous string) error {
	if _, err := previousOf(context, name); err != nil {
		return err
	}
	if previous == "" || previous == name {
		delete(context.Extensions, noteExtension)
		return nil
	}
	raw, err := json.Marshal(note{Format: noteFormat, Previous: previous})
	if err != nil {
		return fmt.Errorf("note the previous context: %w", err)
	}
	context.Extensions[noteExtension] = &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
	return nil
}

// bypass points the contexts that would return to removed at its predecessor, so
// that the user's own context comes back in whatever order clusters are removed.
func bypass(config *api.Config, removed, predecessor string) error {
	for name, context := range config.Contexts {
		// A note that cannot be read is another cluster's concern.
		if previous, err := previousOf(context, name); err != nil || previous != removed {
			continue
		}
		if err := setPrevious(context, name, predecessor); err != nil {
			return err
		}
	}
	return nil
}
