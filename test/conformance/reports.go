//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// reportFile matches the files of a run, which are named after its start and so sort by age.
var reportFile = regexp.MustCompile(`^\d{8}-\d{6}\.`)

// report is what we read of ginkgo's JSON report.
type report struct {
	RunTime     time.Duration
	SpecReports []specReport
}

type specReport struct {
	ContainerHierarchyTexts []string
	LeafNodeType            string
	LeafNodeText            string
	State                   string
	// Failure has a message also for a test that skipped itself, and none for one that was not chosen.
	Failure struct{ Message string }
}

// tests leaves out the steps that set up the suite.
func (r report) tests() []specReport {
	return slices.DeleteFunc(slices.Clone(r.SpecReports), func(s specReport) bool { return s.LeafNodeType != "It" })
}

func (s specReport) name() string {
	texts := append(slices.Clone(s.ContainerHierarchyTexts), s.LeafNodeText)
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

func readReport(file string) (report, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return report{}, err
	}
	var suites []report
	if err := json.Unmarshal(content, &suites); err != nil {
		return report{}, fmt.Errorf("read %s: %w", file, err)
	}
	if len(suites) != 1 {
		return report{}, fmt.Errorf("%s has %d suites, not one", file, len(suites))
	}
	return suites[0], nil
}

// readReports returns the reports in a folder, the oldest first.
func readReports(folder string) ([]report, error) {
	files, err := reportFiles(folder)
	if err != nil {
		return nil, err
	}
	var reports []report
	for _, file := range files {
		if filepath.Ext(file) != ".json" {
			continue
		}
		read, err := readReport(file)
		if err != nil {
			return nil, err
		}
		reports = append(reports, read)
	}
	return reports, nil
}

// removeReports removes the files of earlier runs, and nothing else that the folder may hold.
func removeReports(folder string) error {
	files, err := reportFiles(folder)
	for _, file := range files {
		err = errors.Join(err, os.Remove(file))
	}
	return err
}

func reportFiles(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []string
	for _, entry := range entries {
		if reportFile.MatchString(entry.Name()) {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files, err
}

// newReportPrefix returns the path of a new run's files, less their endings.
func newReportPrefix(folder string) (string, error) {
	return filepath.Join(folder, time.Now().UTC().Format("20060102-150405")), os.MkdirAll(folder, 0o755)
}
