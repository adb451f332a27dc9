package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	choosesImage = regexp.MustCompile(`(?i:image)|(^|[^a-zA-Z])(?i:tag)|Tag`)
	aboutPulling = regexp.MustCompile(`(?i)pull_?(policy|secret)`)
	settingName  = regexp.MustCompile(`(?:^|,)([\w.\[\]-]+)=`)
)

// command warns of what a shell line gives to helm or kubectl that the search has not seen.
func (s *search) command(line string) {
	program, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return // the shell will say what is wrong
	}
	atRoot := true
	for node := range syntax.Preorder(program) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, strings.NewReplacer(`"`, "", "'", "").Replace(line[word.Pos().Offset():word.End().Offset()]))
		}
		atRoot = atRoot && !slices.Contains(words, "cd")
		s.call(words, atRoot)
	}
}

// call can check paths only while they start at the image's root.
func (s *search) call(words []string, atRoot bool) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, path.Base(word)) })
	}
	helm, kubectl := has("helm"), has("kubectl") && has("apply", "create", "replace")
	for i, word := range words {
		flag, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		switch {
		case helm && strings.HasPrefix(flag, "--set"):
			for _, name := range settingName.FindAllStringSubmatch(value, -1) {
				if choosesImage.MatchString(name[1]) && !aboutPulling.MatchString(name[1]) {
					s.warn("CMD", "the search for images does not see %s %s; move it to %s/NAME%s, or %s", flag, name[1], ChartsDir, valuesSuffix, listCure)
				}
			}
		case !atRoot || value == "-":
		case helm && (flag == "-f" || flag == "--values"):
			for file := range strings.SplitSeq(value, ",") {
				if !slices.Contains(s.valuesFiles, path.Clean(file)) {
					s.warn("CMD", "the search for images does not see %s %s; if it chooses an image, move that to %s/NAME%s, or %s", flag, shown(file), ChartsDir, valuesSuffix, listCure)
				}
			}
		case kubectl && slices.Contains([]string{"-f", "--filename", "-k", "--kustomize"}, flag):
			if !strings.HasPrefix(path.Clean(value)+"/", ManifestsDir+"/") {
				s.warn("CMD", "the search for images does not see %s %s; if it names an image, move it under %s/, or %s", flag, shown(value), ManifestsDir, listCure)
			}
		}
	}
}

// shown hides an address, which may hold a token.
func shown(file string) string {
	if strings.Contains(file, "://") {
		return "URL"
	}
	return file
}
