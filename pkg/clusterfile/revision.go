package clusterfile

import "regexp"

var revisionLine = regexp.MustCompile(`(?m)^# Revision: ([0-9a-f]{12})\b`)

func revisionIn(text string) string {
	if match := revisionLine.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// Revision identifies the state of the cluster from which `slipway status -o clusterfile` made the
// file. It is empty for any other file.
func (c *Clusterfile) Revision() string { return c.revision }
