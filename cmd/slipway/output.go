package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/slipway/slipway/internal/output/lines"
	"github.com/slipway/slipway/internal/output/progress"
	"github.com/slipway/slipway/pkg/clusterfile"
	"github.com/slipway/slipway/pkg/processor"
)

// show prints a result as JSON if that was asked for, and otherwise as text writes it.
func show[T any](a *app, result T, text func(w io.Writer)) error {
	if a.output == "json" {
		return writeJSON(a.stdout, result)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 3, ' ', 0)
	text(table)
	return table.Flush()
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func writeNodes(w io.Writer, nodes []processor.Node) {
	fmt.Fprintln(w, "NODE\tROLES\tADDRESS\tSTATUS\tVERSION")
	for _, node := range nodes {
		if node.Cordoned {
			node.Status += ",Cordoned"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n",
			node.Name, strings.Join(node.Roles, ","), cmp.Or(node.Address, "-"), node.Status, cmp.Or(node.Version, "-"))
	}
}

func volumeName(volume processor.Volume) string {
	switch {
	case volume.Name == "" && volume.Claim != "":
		return "the claim " + volume.Claim + ", in " + volume.Path
	case volume.Name == "":
		return "the volume in " + volume.Path
	case volume.Claim == "":
		return "the volume " + volume.Name
	}
	return "the volume " + volume.Name + " of the claim " + volume.Claim
}

func writeKeptVolumes(w io.Writer, nodes []processor.Node) {
	for _, node := range nodes {
		for _, volume := range node.Volumes {
			if volume.Kept && volume.Path != "" {
				fmt.Fprintf(w, "The data of %s stays on %s, in %s\n", cmp.Or(volume.Claim, "a volume"), node.Address, volume.Path)
			}
		}
	}
}

// failure is the JSON form of an error.
type failure struct {
	Error struct {
		Code    processor.Code `json:"code"`
		Phase   string         `json:"phase"`
		Node    string         `json:"node"`
		Message string         `json:"message"`
		Log     string         `json:"log"`
	} `json:"error"`
}

func invalid(err error) error { return &processor.Error{Code: processor.CodeInvalid, Err: err} }
func refused(err error) error { return &processor.Error{Code: processor.CodeRefused, Err: err} }

// tell shows an error, a warning or a notice.
func (a *app) tell(format string, args ...any) {
	progress.Println(a.stderr, fmt.Sprintf(format, args...))
}

// describeError leaves out the node in front of a run's error if the cause names it.
func describeError(err error) string {
	text := err.Error()
	if ofRun, ok := errors.AsType[*processor.Error](err); ok {
		if cause := strings.TrimPrefix(ofRun.Err.Error(), ofRun.Node+": "); lines.NamesHost(cause, ofRun.Node) {
			short := processor.Error{Phase: ofRun.Phase, Err: errors.New(cause)}
			text = strings.Replace(text, ofRun.Error(), short.Error(), 1)
		}
	}
	return strings.TrimSpace(text)
}

// fail reports an error and returns the exit code for it.
func (a *app) fail(err error, args []string) int {
	var report failure
	detail := &report.Error
	detail.Code, detail.Message, detail.Log = processor.CodeFailed, strings.TrimSpace(err.Error()), a.log
	var ofRun *processor.Error
	var ofFile *clusterfile.Error
	switch {
	case errors.As(err, &ofRun):
		detail.Code, detail.Phase, detail.Node, detail.Message = ofRun.Code, ofRun.Phase, ofRun.Node, ofRun.Err.Error()
	case errors.As(err, &ofFile) || !a.running:
		detail.Code = processor.CodeInvalid
	}

	a.tell("slipway: %s", describeError(err))
	switch {
	case !a.running:
		fmt.Fprintln(a.stderr, "See `slipway --help`.")
	case errors.Is(err, errInterrupted) && a.log != "":
		fmt.Fprintln(a.stderr, "Run the same command again to finish.")
	case isNoCluster(err):
		fmt.Fprintln(a.stderr, "`slipway apply` creates one.")
		a.explainNotFound()
	}
	if a.running && a.log != "" {
		fmt.Fprintf(a.stderr, "Full log: %s\n", a.log)
	}
	if a.output == "json" || (!a.running && asksForJSON(args)) {
		_ = writeJSON(a.stdout, report) // the error has been shown, and the exit code stands
	}
	return int(detail.Code)
}

// asksForJSON reads a command line whose parsing stopped at a mistake.
func asksForJSON(args []string) bool {
	for i, arg := range args {
		if slices.Contains([]string{"-ojson", "-o=json", "--output=json"}, arg) ||
			(arg == "json" && i > 0 && (args[i-1] == "-o" || args[i-1] == "--output")) {
			return true
		}
	}
	return false
}
