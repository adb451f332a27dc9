package lines

import (
	"regexp"
	"strings"
)

// NamesHost reports whether the first line of a message has the host's name or address as a whole word.
// A caller then need not put the host in front.
func NamesHost(message, host string) bool {
	first, _, _ := strings.Cut(message, "\n")
	return host != "" && regexp.MustCompile(`(^|[\s@\[])`+regexp.QuoteMeta(host)+`($|[\s,;\]]|:(\d+)?($|\s|:\s))`).MatchString(first)
}

// WithoutHost drops the host from a message that is shown behind the host's name, where it
// only says again where something happened: in "HOST: …" and in "… on HOST".
func WithoutHost(message, host string) string {
	if host == "" {
		return message
	}
	quoted := regexp.QuoteMeta(host)
	return regexp.MustCompile(`^`+quoted+`: |^(.*?) on `+quoted+`($|\n|:\s)`).ReplaceAllString(message, "$1$2")
}
