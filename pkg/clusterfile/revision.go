package clusterfile

import "regexp"

var revisionLine = regexp.MustCompile(`(?m)^# Revision: ([0-9a-f]{12})\b`)

func revisionIn(text string) string {
	if match := revisionLine.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
