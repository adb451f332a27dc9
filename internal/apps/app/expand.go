package app

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/slipway/slipway/pkg/clusterfile"
)

var reference = regexp.MustCompile(`\$\$|\$\(([A-Za-z_][A-Za-z0-9_]*)\)`)

// expand gives $(NAME) and $$ the meaning that they have in a pod's command. It leaves the values
// to the shell's own variables, so that none is ever read as shell.
func expand(line string, env clusterfile.Env) string {
	var text strings.Builder
	var spots [][2]int
	last := 0
	for _, match := range reference.FindAllStringSubmatchIndex(line, -1) {
		text.WriteString(line[last:match[0]])
		last = match[1]
		if match[2] < 0 {
			text.WriteString("$")
		} else if _, known := env[line[match[2]:match[3]]]; known {
			spots = append(spots, [2]int{text.Len(), text.Len() + match[1] - match[0]})
			text.WriteString("${" + line[match[2]:match[3]] + "}")
		} else {
			text.WriteString(line[match[0]:match[1]])
		}
	}
	line = text.String() + line[last:]

	quotes := singleQuoted(line)
	for i := len(spots) - 1; i >= 0; i-- {
		from, to := spots[i][0], spots[i][1]
		for _, quote := range quotes {
			if int(quote.Pos().Offset()) < from && to < int(quote.End().Offset()) {
				reopen := "'"
				if quote.Dollar {
					reopen = "$'"
				}
				line = line[:from] + `'"` + line[from:to] + `"` + reopen + line[to:]
			}
		}
	}
	return line
}

func singleQuoted(line string) []*syntax.SglQuoted {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil // the node's shell will say what is wrong
	}
	var quotes []*syntax.SglQuoted
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if quote, ok := node.(*syntax.SglQuoted); ok {
			quotes = append(quotes, quote)
		}
		return true
	})
	return quotes
}
