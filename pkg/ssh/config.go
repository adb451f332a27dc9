package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	sshconfig "github.com/kevinburke/ssh_config"
)

const maxIncludeDepth = 16

// directive is one line of an OpenSSH configuration. The file is split here, and not by the
// library, which rejects a whole file for one Match that it does not know.
type directive struct {
	keyword string // in lower case
	args    []string
	place   string
	// included has the lines of each file that an Include names.
	included [][]directive
}

func readConfig(path, home string, depth int) ([]directive, error) {
	if depth > maxIncludeDepth {
		return nil, fmt.Errorf("%s includes itself", path)
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the SSH configuration: %w", err)
	}
	var directives []directive
	for i, line := range strings.Split(string(decodeText(content)), "\n") {
		line = strings.TrimSpace(line)
		end := strings.IndexAny(line, " \t=")
		if end <= 0 || line[0] == '#' {
			continue
		}
		d := directive{
			keyword: strings.ToLower(line[:end]),
			args:    splitArguments(strings.TrimLeft(line[end:], " \t=")),
			place:   fmt.Sprintf("%s:%d", path, i+1),
		}
		if d.keyword == "include" {
			if d.included, err = readIncluded(d.args, home, depth+1); err != nil {
				return nil, err
			}
		}
		if len(d.args) > 0 {
			directives = append(directives, d)
		}
	}
	return directives, nil
}

func readIncluded(patterns []string, home string, depth int) ([][]directive, error) {
	var files [][]directive
	for _, pattern := range patterns {
		if pattern = expandHome(pattern, home); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(home, ".ssh", pattern)
		}
		paths, err := filepath.Glob(pattern)
		if err != nil {
			return nil, fmt.Errorf("include %s: %w", pattern, err)
		}
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				continue
			}
			directives, err := readConfig(path, home, depth)
			if err != nil {
				return nil, err
			}
			files = append(files, directives)
		}
	}
	return files, nil
}

func splitArguments(text string) []string {
	var args []string
	var word strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && strings.IndexByte(`"' `, text[i+1]) >= 0:
			i++
			word.WriteByte(text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
		case c == '#' && word.Len() == 0:
			return args
		case c != ' ' && c != '\t':
			word.WriteByte(c)
		case word.Len() > 0:
			args = append(args, word.String())
			word.Reset()
		}
	}
	if word.Len() > 0 {
		args = append(args, word.String())
	}
	return args
}

// settings are the directives that apply to one host, in order.
type settings struct {
	alias, user string
	directives  []directive
	// skipped are the places of Match blocks whose conditions cannot be evaluated.
	skipped []string
}

func (s *settings) collect(directives []directive) {
	applies := true
	for _, d := range directives {
		switch {
		case d.keyword == "host":
			applies = matchesPatterns(s.alias, d.args)
		case d.keyword == "match":
			applies = s.matches(d)
		case applies:
			s.directives = append(s.directives, d)
			for _, file := range d.included {
				s.collect(file)
			}
		}
	}
}

func (s *settings) matches(match directive) bool {
	for args := match.args; len(args) > 0; args = args[1:] {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		subject, known := map[string]string{
			"host": s.hostName(), "originalhost": s.alias, "user": s.userName("root"), "localuser": localUser(),
		}[criterion]
		holds := true
		switch {
		case criterion == "all" || criterion == "final":
		case known && len(args) > 1:
			args = args[1:]
			holds = matchesPatterns(subject, strings.Split(args[0], ","))
		default:
			s.skipped = append(s.skipped, match.place)
			return false
		}
		if holds == negated {
			return false
		}
	}
	return true
}

func matchesPatterns(name string, patterns []string) bool {
	var host sshconfig.Host
	for _, text := range patterns {
		if pattern, err := sshconfig.NewPattern(text); err == nil {
			host.Patterns = append(host.Patterns, pattern)
		}
	}
	return host.Matches(name)
}

// first returns the earliest directive with one of the keywords, or one without arguments.
func (s *settings) first(keywords ...string) directive {
	if i := slices.IndexFunc(s.directives, func(d directive) bool { return slices.Contains(keywords, d.keyword) }); i >= 0 {
		return s.directives[i]
	}
	return directive{}
}

func (s *settings) value(keyword string) string {
	if args := s.first(keyword).args; len(args) > 0 {
		return args[0]
	}
	return ""
}

func (s *settings) values(keyword string) []string {
	var values []string
	for _, d := range s.directives {
		if d.keyword == keyword {
			values = append(values, d.args[0])
		}
	}
	return values
}

func (s *settings) isOn(keyword string) bool {
	value := strings.ToLower(s.value(keyword))
	return value == "yes" || value == "true"
}

func (s *settings) hostName() string {
	return strings.NewReplacer("%%", "%", "%h", s.alias).Replace(cmp.Or(s.value("hostname"), "%h"))
}

func (s *settings) userName(fallback string) string {
	return cmp.Or(s.user, s.value("user"), fallback)
}

func localUser() string {
	if current, err := user.Current(); err == nil {
		// Windows puts the domain first.
		return current.Username[strings.LastIndex(current.Username, `\`)+1:]
	}
	return os.Getenv("USER")
}

func expandHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "~"+string(filepath.Separator)) {
		return filepath.Join(home, path[1:])
	}
	return path
}
