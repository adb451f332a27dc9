package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/output/progress"
	"github.com/slipway/slipway/pkg/processor"
)

// tracker shows the progress of a command that moves images.
type tracker struct {
	display *progress.Display
	phase   string
}

func track[T any](a *app, phase string, work func(tracker) (T, error)) (T, error) {
	t := tracker{display: a.display(), phase: phase}
	defer t.display.Close()
	t.say(processor.Event{Kind: processor.EventStarted})
	result, err := work(t)
	if err != nil {
		t.say(processor.Event{Kind: processor.EventFailed, Message: err.Error()})
	} else {
		t.say(processor.Event{Kind: processor.EventDone})
	}
	return result, err
}

// trackImage shows the progress of work, and then the image that it gives.
func (a *app) trackImage(phase string, work func(tracker) (image.Summary, error)) error {
	summary, err := track(a, phase, work)
	if err != nil {
		return err
	}
	return show(a, summary, func(w io.Writer) { writeImages(w, summary) })
}

func (t tracker) say(event processor.Event) {
	event.Time, event.Phase = time.Now(), t.phase
	t.display.Handle(event)
}

// bytes also takes a step that has nothing to count.
func (t tracker) bytes(step string, done, total int64) {
	if total == 0 && done == 0 {
		t.say(processor.Event{Kind: processor.EventStep, Message: step})
		return
	}
	t.count(step, done, total)
}

func (t tracker) count(step string, done, total int64) {
	t.say(processor.Event{Kind: processor.EventBytes, Message: step, Done: done, Total: total})
}

func (t tracker) log(line string) { t.say(processor.Event{Kind: processor.EventDebug, Message: line}) }

func (t tracker) warn(message string) {
	t.say(processor.Event{Kind: processor.EventWarning, Message: message})
}

var architecturePattern = regexp.MustCompile(`^[a-z0-9]+$`)

// linuxArchitectures reads --platform.
func linuxArchitectures(platforms []string) ([]string, error) {
	var archs []string
	for _, platform := range platforms {
		arch := architectureOf(platform)
		if !architecturePattern.MatchString(arch) || arch == "linux" {
			return nil, invalid(fmt.Errorf("--platform %q is not one that nodes have: write linux/amd64 or linux/arm64", platform))
		}
		if !slices.Contains(archs, arch) {
			archs = append(archs, arch)
		}
	}
	return archs, nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func isRegularFile(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

func addCAFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "ca", "", "a PEM `file` of certificate authorities to trust, besides this machine's")
}
