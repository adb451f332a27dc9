//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// built returns the path of something that hack/recipes/kubernetes-tests has made.
func built(path string) string { return filepath.Join(os.Getenv("CONFORMANCE_TESTS"), path) }

// listTests returns the name of every test in e2e.test.
func listTests(ctx context.Context, scratch string) ([]string, error) {
	file := filepath.Join(scratch, "tests.json")
	if _, err := output(ctx, built("bin/e2e.test"), "--ginkgo.dry-run", "--ginkgo.json-report", file); err != nil {
		return nil, err
	}
	listed, err := readReport(file)
	var names []string
	for _, test := range listed.tests() {
		names = append(names, test.name())
	}
	return names, err
}

// runTests runs each test once, against the cluster of $KUBECONFIG, and leaves the report in PREFIX.json.
func runTests(ctx context.Context, tests []string, processes int, prefix string, log io.Writer) error {
	cmd := command(ctx, built("bin/ginkgo"), "--procs", strconv.Itoa(processes), "--focus", exactly(tests),
		"--timeout=6h", "--grace-period=10s", "--no-color", "--silence-skips", "-v",
		"--output-dir", filepath.Dir(prefix), "--json-report", filepath.Base(prefix)+".json",
		built("bin/e2e.test"), "--", "--provider=skeleton", "--kubeconfig", os.Getenv("KUBECONFIG"))
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("ginkgo: %w", err)
	}
	return nil
}

// exactly returns a focus for just these tests. Ginkgo puts the suite's name before theirs.
func exactly(tests []string) string {
	quoted := make([]string, len(tests))
	for i, test := range tests {
		quoted[i] = regexp.QuoteMeta(test)
	}
	return "^Kubernetes e2e suite (?:" + strings.Join(quoted, "|") + ")$"
}
