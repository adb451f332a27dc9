package scan

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/shell"
)

// commands searches what the shell lines, and the scripts that they call, give to other programs.
func (s *search) commands(ctx context.Context, lines []string) {
	var paths []string
	for name := range s.files {
		if !strings.HasPrefix(name, "registry/") {
			paths = append(paths, renderedName(name))
		}
	}
	slices.Sort(paths)
	calls, complete := shell.Calls(shell.Source{Commands: lines, Env: maps.Clone(s.env), Paths: slices.Compact(paths), Read: s.read})
	if !complete {
		s.warn("CMD", "the commands are too long to follow to their end; if they start an image that is not found, %s", listCure)
	}
	for _, call := range calls {
		// A wrapper may come first, such as a program that retries.
		at := slices.IndexFunc(call.Words, func(word string) bool {
			return slices.Contains([]string{"helm", "kubectl", "kustomize"}, path.Base(word))
		})
		switch program := path.Base(call.Words[max(at, 0)]); program {
		case "helm":
			s.helm(ctx, call, parseArguments(call.Words[at+1:], helmSwitch))
		case "kubectl", "kustomize":
			s.kubectl(call, program, parseArguments(call.Words[at+1:], kubectlSwitch))
			s.words(call.Place, "", call.Words[at+1:]...)
		case "printf":
		default:
			s.words(call.Place, "", call.Words[1:]...)
			// An author who keeps a list has thought of these.
			if isInstaller(call, paths) && len(s.files.under(ListsDir)) == 0 {
				s.unseen(call, "what "+program+" does")
			}
		}
	}
}

var (
	interpreter = regexp.MustCompile(`^(python[0-9.]*|perl|ruby|node|make|ansible-playbook|helmfile)$`)
	installing  = regexp.MustCompile(`^(install|upgrade|apply|deploy|init|bootstrap)$`)
)

// isInstaller reports whether a program that came with the image may start workloads.
func isInstaller(call shell.Call, paths []string) bool {
	if interpreter.MatchString(call.Words[0]) {
		return !slices.Contains(call.Words, "-c") && !slices.Contains(call.Words, "-e")
	}
	return slices.ContainsFunc(call.Words[1:], installing.MatchString) &&
		slices.ContainsFunc(paths, func(name string) bool { return path.Base(name) == call.Words[0] })
}

// renderedName is the path that a file has on the node.
func renderedName(name string) string {
	if dir, _, _ := strings.Cut(name, "/"); dir == ManifestsDir || dir == "etc" || dir == "scripts" {
		return strings.TrimSuffix(name, templateSuffix)
	}
	return name
}

// read returns a file as the node will have it.
func (s *search) read(name string) (string, bool) {
	file, isTemplate := s.files[name+templateSuffix]
	if !isTemplate || renderedName(name+templateSuffix) != name {
		file, isTemplate = s.files[name], false
	}
	if file.Open == nil {
		return "", false
	}
	content, err := file.Text()
	if err == nil && isTemplate {
		content, _, err = s.render(name+templateSuffix, content)
	}
	return content, err == nil
}

// unseen warns of an argument whose content the search cannot know.
func (s *search) unseen(call shell.Call, argument string) {
	s.warn(call.Place, "the search for images does not see %s; if that names an image, %s", shown(argument), listCure)
}

var (
	address  = regexp.MustCompile(`\S+://\S+`)
	standIns = regexp.MustCompile(unknown + `(unset|\w*)`)
)

// shown hides an address, which may hold a token.
func shown(text string) string {
	return standIns.ReplaceAllString(address.ReplaceAllString(text, "URL"), "?")
}

// arguments are those of a program that takes its flags as cobra does.
type arguments struct {
	operands []string
	flags    [][2]string
}

// parseArguments takes a flag to have a value unless isSwitch fits it, or another flag follows.
func parseArguments(words []string, isSwitch *regexp.Regexp) (parsed arguments) {
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		flag, value, joined := strings.Cut(words[i], "=")
		switch {
		case words[i] == shell.Unset:
			continue
		case !strings.HasPrefix(flag, "-") || flag == "-":
			parsed.operands = append(parsed.operands, words[i])
			continue
		case !joined && !isSwitch.MatchString(flag) && i+1 < len(words) && (words[i+1] == "-" || !strings.HasPrefix(words[i+1], "-")):
			i++
			value = words[i]
		}
		parsed.flags = append(parsed.flags, [2]string{flag, value})
	}
	return parsed
}

func (a arguments) values(names ...string) (values []string) {
	for _, flag := range a.flags {
		if slices.Contains(names, flag[0]) {
			values = append(values, flag[1])
		}
	}
	return values
}

// lists is values for flags that take several, with commas between them.
func (a arguments) lists(names ...string) []string {
	return strings.FieldsFunc(strings.Join(a.values(names...), ","), func(r rune) bool { return r == ',' })
}

func (a arguments) verbIs(verbs ...string) bool {
	return len(a.operands) > 0 && slices.Contains(verbs, a.operands[0])
}
