package install

import (
	"path"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/node/facts"
)

// DriftQuestions asks what Drift needs to know about the node that has this inventory.
func (i Inventory) DriftQuestions() facts.Questions {
	return facts.Questions{
		Files:    append(slices.Clone(i.Files), KubeletConfig),
		Contents: []string{checksumsPath, routesPath, haproxyPath, keepalivedConfigPath, snapshotFailure},
		Units:    slices.Concat(units(), dockerUnits(), []string{RegistryUnit, KeepalivedUnit}),
		Drift:    true,
	}
}

// Drift says how a node has drifted from its inventory, as far as that shows without the base.
// copies are the places to which the Clusterfile sends files of the user's.
func (i Inventory) Drift(known *facts.Facts, copies []string) []string {
	var drift []string
	// The inventory also remembers copies that the Clusterfile has dropped, which nothing restores.
	restored := append([]string{
		ConfigDir, privateDir, programDir, cniDir, unitDir, path.Dir(containerdPath), cniConfigPath, manifestsKeep, "/etc/docker",
	}, copies...)
	for _, file := range i.Files {
		if !known.Has(file) && slices.ContainsFunc(restored, func(place string) bool { return strings.HasPrefix(file+"/", path.Clean(place)+"/") }) {
			drift = append(drift, file+" is missing")
		}
	}
	for line := range strings.Lines(string(known.Contents[checksumsPath])) {
		sum, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if known.Has(file) && known.Files[file].SHA256 != sum {
			drift = append(drift, file+" has been altered")
		}
	}
	for _, unit := range slices.Concat(units(), dockerUnits(), []string{KeepalivedUnit}) {
		if file := path.Join(unitDir, unit); !slices.Contains(i.Files, file) {
			continue
		} else if known.Has(file) && !known.Units[unit].Enabled {
			drift = append(drift, unit+" is disabled")
		}
		if i.runs(unit, known) && !known.Units[unit].Active {
			drift = append(drift, unit+" is not running")
		}
	}
	for _, setting := range known.Drift {
		drift = append(drift, "not as Slipway set it: "+setting)
	}
	return drift
}

// runs reports whether an installed unit should be active.
func (i Inventory) runs(unit string, known *facts.Facts) bool {
	switch unit {
	case hostUnit:
		return false
	case haproxyUnit:
		return slices.Contains(i.Files, haproxyPath)
	case snapshotTimer:
		return slices.Contains(i.Files, snapshotSettings)
	case KubeletUnit:
		return known.Has(KubeletConfig)
	}
	return true
}
