package kubeadm

import "slices"

// overlay merges layers, lowest first, into a new object that shares nothing with them.
func overlay(layers ...object) object {
	out := object{}
	for _, layer := range layers {
		for key, value := range layer {
			out[key] = overlayValue(key, out[key], value)
		}
	}
	return out
}

func overlayValue(key string, lower, upper any) any {
	switch upper := upper.(type) {
	case object:
		below, _ := lower.(object)
		return overlay(below, upper)
	case []any:
		below, _ := lower.([]any)
		items := make([]any, len(upper))
		for i, item := range upper {
			items[i] = overlayValue("", nil, item)
		}
		return overlayList(key, below, items)
	}
	return upper
}

func overlayList(key string, lower, upper []any) []any {
	switch {
	case isNamedList(key):
		kept := slices.DeleteFunc(slices.Clone(lower), func(below any) bool {
			return slices.ContainsFunc(upper, func(above any) bool { return replaces(key, above, below) })
		})
		return append(append([]any{}, kept...), upper...)
	case isNameSet(key) || key == "ignorePreflightErrors":
		var texts []string
		for _, item := range slices.Concat(lower, upper) {
			text, _ := item.(string)
			texts = append(texts, text)
		}
		slices.Sort(texts)
		return listOf(slices.Compact(texts))
	}
	return upper
}

func replaces(key string, upper, lower any) bool {
	above, _ := upper.(object)
	below, _ := lower.(object)
	switch {
	case isArgList(key):
		return flagName(above.text("name")) == flagName(below.text("name"))
	case key == "extraVolumes" && above.text("mountPath") == below.text("mountPath"):
		// The kubelet refuses a pod that mounts two volumes in one place.
		return true
	}
	return above.text("name") == below.text("name")
}

func isArgList(key string) bool { return key == "extraArgs" || key == "kubeletExtraArgs" }

func isNamedList(key string) bool {
	return isArgList(key) || key == "extraEnvs" || key == "extraVolumes"
}

func isNameSet(key string) bool {
	return key == "certSANs" || key == "serverCertSANs" || key == "peerCertSANs"
}
