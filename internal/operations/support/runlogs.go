package support

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const keptRunLogs = 10

var (
	// A line is the time, where it is from, the event's kind and its text.
	logLine    = regexp.MustCompile(`^\S+ (.*?): (debug|failed): (.*)`)
	commandEnd = regexp.MustCompile(`^(ended|failed) after [0-9][0-9.hms]*$`)
)

// RunLogs lists the newest logs of a cluster's runs in dir.
func RunLogs(dir, cluster string) []string {
	entries, _ := os.ReadDir(dir) // no folder, no logs
	var logs []string
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && strings.HasPrefix(name, cluster+"_") && strings.HasSuffix(name, ".log") {
			logs = append(logs, filepath.Join(dir, name))
		}
	}
	return logs[max(len(logs)-keptRunLogs, 0):]
}

// AddRunLog adds the log of a run.
func (b *Bundle) AddRunLog(path string) {
	name := "runs/" + filepath.Base(path)
	file, err := os.Open(path)
	if err != nil {
		b.Miss(name, err)
		return
	}
	defer func() { _ = file.Close() }()
	var kept tail
	if err := withoutPrograms(&kept, file); err != nil {
		b.Miss(name, err)
	}
	b.Add(name, kept.String())
}

// withoutPrograms copies a log, less the output of hooks and of images' commands. They may have
// printed variables or Config data of which nothing is known any more.
func withoutPrograms(to io.Writer, log io.Reader) error {
	running := map[string]bool{}
	// A failure repeats the end of the output, below its first line.
	programFailed, inFailure := false, false
	lines := bufio.NewScanner(log)
	for lines.Buffer(nil, maxLog); lines.Scan(); {
		var origin, kind, text string
		if found := logLine.FindStringSubmatch(lines.Text()); found != nil {
			origin, kind, text = found[1], found[2], found[3]
		}
		continues := inFailure && kind == "failed"
		inFailure = kind == "failed"
		switch {
		case continues && programFailed:
			continue
		case kind != "debug":
		case running[origin] && !commandEnd.MatchString(text):
			continue
		case running[origin]:
			running[origin], programFailed = false, programFailed || strings.HasPrefix(text, "failed")
		case strings.HasPrefix(text, "$ run-program"):
			running[origin] = true
			fmt.Fprintln(to, lines.Text(), "(its output is left out)")
			continue
		}
		fmt.Fprintln(to, lines.Text())
	}
	return lines.Err()
}
