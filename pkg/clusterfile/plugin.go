package clusterfile

import "strings"

// pluginType is the one kind of hook. Files may name it, as sealer's do.
const pluginType = "SHELL"

// pluginPath is where problems with Plugins[i] are reported.
func pluginPath(i int) string { return item(kindPlugin, i) }

func actionNames() []string {
	var names []string
	for _, action := range []Action{
		PreInstall, PostInstall, PreInitHost, PostInitHost, PreGuest, PreScaleUp, PostScaleUp,
		PreUpgrade, PostUpgrade, PreCleanHost, PostCleanHost, PreReset, PostReset,
	} {
		names = append(names, string(action))
	}
	return names
}

func actionAliases() map[string]Action {
	return map[string]Action{
		"pre-uninstall": PreReset, "post-uninstall": PostReset,
		"pre-scale-up": PreScaleUp, "post-scale-up": PostScaleUp,
	}
}

func parseAction(text string) (Action, error) {
	if action, ok := actionAliases()[text]; ok {
		return action, nil
	}
	var action Action
	err := choose(&action, "action", text, actionNames())
	return action, err
}

// validate also leaves each action once, under its own name.
func (s *PluginSpec) validate(nodeNames []string, parent string, r *report) {
	if len(s.Action) == 0 {
		r.add(parent+".action", "must not be empty; use one of %s", strings.Join(actionNames(), ", "))
	}
	s.Action = splitAlternatives(s.Action, parseAction, parent+".action", r)
	s.Scope.validate(nodeNames, parent+".scope", r)
	if strings.TrimSpace(s.Data) == "" {
		r.add(parent+".data", "must not be empty; write data: | and the shell lines below it")
	} else if len(s.Data) > maxHookBytes {
		r.add(parent+".data", "is larger than the limit of %d KiB; copy the program with spec.files, and call it here", maxHookBytes>>10)
	}
}

// splitAlternatives parses a list whose entries may each be a|b, and drops repeats.
func splitAlternatives[T ~string](entries []T, parse func(string) (T, error), path string, r *report) []T {
	var values []T
	for i, entry := range entries {
		for text := range strings.SplitSeq(string(entry), "|") {
			value, err := parse(strings.TrimSpace(text))
			if err != nil {
				r.add(item(path, i), "%v", err)
			} else {
				values = append(values, value)
			}
		}
	}
	return distinct(values)
}
