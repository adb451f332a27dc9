package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway/slipway/internal/apps/shell"
)

var kubectlSwitch = regexp.MustCompile(`^(-[ARitq]+|--(all|force.*|server-side|wait|recursive|rm|stdin|tty|local|record|overwrite|prune|dry-run|validate|save-config|command|attach|quiet|insecure-.*|enable-.*))$`)

// kubectl takes the calls of kustomize too.
func (s *search) kubectl(call shell.Call, program string, args arguments) {
	switch {
	case args.verbIs("kustomize", "build"):
		s.kustomizeFolder(call, append(args.operands, ".")[1])
	case args.verbIs("set", "edit") && slices.Contains(args.operands, "image"):
		for _, word := range args.operands {
			if _, written, ok := strings.Cut(word, "="); ok {
				s.add(call.Place, written)
			}
		}
	case args.verbIs("patch"):
		for _, patch := range args.values("-p", "--patch") {
			_ = s.objects(call.Place, patch) // kubectl will say what is wrong
		}
		for _, file := range args.values("--patch-file") {
			s.manifestsAt(call, "--patch-file", file)
		}
	case program == "kubectl" && args.verbIs("apply", "create", "replace", "run", "debug"):
		for _, written := range args.lists("--image") {
			if !slices.Contains(args.values("--image-pull-policy"), "Never") {
				s.add(call.Place, written)
			}
		}
		for _, overrides := range args.values("--overrides") {
			_ = s.objects(call.Place, overrides) // as above
		}
		for _, file := range args.lists("-f", "--filename") {
			s.manifestsAt(call, "-f", file)
		}
		for _, dir := range args.values("-k", "--kustomize") {
			s.kustomizeFolder(call, dir)
		}
	}
}

func (s *search) manifestsAt(call shell.Call, flag, argument string) {
	if argument == "-" {
		s.piped(call, "what is piped to kubectl", call.Input)
		return
	}
	files := call.Files(argument)
	if len(files) == 0 {
		s.unseen(call, flag+" "+argument)
	}
	for _, file := range files {
		_, isTemplate := s.files[file.Path+templateSuffix]
		switch {
		case file.Text != nil:
			s.piped(call, flag+" "+argument, *file.Text)
		case isTemplate:
			s.doubt(file.Path, s.manifest(file.Path+templateSuffix))
		case isManifest(file.Path):
			s.doubt(file.Path, s.manifest(file.Path))
		case file.Path == call.Path(argument):
			content, _ := s.read(file.Path)
			s.doubt(file.Path, s.objects(file.Path, content))
		}
	}
}

// piped searches text that a command has made.
func (s *search) piped(call shell.Call, what, content string) {
	// What these print comes from their own arguments, which have been searched.
	for _, program := range []string{"helm", "kubectl", "kustomize"} {
		content = strings.ReplaceAll(content, shell.OutputOf(program), "\n")
	}
	if strings.HasPrefix(strings.TrimSpace(content), unknown) {
		s.unseen(call, what)
	} else if s.objects(call.Place, content) != nil {
		s.lines(call.Place, content, true)
	}
}

// doubt warns of a file that only a command leads to, which may be in a branch that never runs.
func (s *search) doubt(name string, problem error) {
	if problem != nil && !strings.HasPrefix(name, ManifestsDir+"/") {
		s.warn(name, "%v; if it names an image, %s", problem, listCure)
	}
}

func isManifest(name string) bool {
	// Names such as ._app.yaml are what macOS leaves on foreign disks.
	return !strings.Contains(name, "/._") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}
