package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// hangLimit is shorter than Slipway's own deadline for a wait, so that sitting one out is a failure.
const hangLimit = 5 * time.Minute

// event is the start of a phase or of a step, as in the run's log.
type event struct{ node, text string }

func (e event) String() string { return e.node + ": " + e.text }

var eventLine = regexp.MustCompile(`(?m)^\S+ (\S+): (\S+: (?:started|step: .*))\n`)

// hit is a case: a fault that struck while the command ran.
type hit struct {
	blow
	plan   trial
	victim machine
	at     event
	// code is the run's exit code, and lasted the time from the fault to its end.
	code   int
	lasted time.Duration
}

// attempt runs the command, and deals the link's trials for as long as it and dealing last. Each
// fault has healed before the next, and before attempt returns. A run that meets none must end well.
func (l *link) attempt(ctx, dealing context.Context) (struck []hit, code int, err error) {
	l.runs++
	saved := l.savedOutput()
	said, err := os.Create(saved)
	if err != nil {
		return nil, 0, err
	}
	defer said.Close()
	limited, cancel := context.WithTimeout(ctx, hangLimit)
	defer cancel()
	log := &runLog{earlier: logsIn(l.cluster), link: l}
	cmd := l.command(limited, l.argv...)
	cmd.Stdout, cmd.Stderr = said, said
	if err := cmd.Start(); err != nil {
		return nil, 0, err
	}
	running, end := context.WithCancel(ctx)
	var ended time.Time
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the exit code is checked below
		ended = time.Now()
		end()
		close(done)
	}()

	var dealt []hit
	for len(l.trials) > 0 && dealing.Err() == nil && err == nil {
		var next hit
		if next, err = l.strikeInTime(running, log, l.trials[0], cmd.Process); next.fault == "" {
			break
		}
		dealt, l.trials = append(dealt, next), l.trials[1:]
	}
	<-done
	log.read()
	code = cmd.ProcessState.ExitCode()
	for _, each := range dealt {
		if each.code, each.lasted = code, ended.Sub(each.earliest); each.struck(ended, code) {
			struck = append(struck, each)
		}
	}
	text, readErr := os.ReadFile(saved)
	err = errors.Join(err, readErr, l.discard(abandoned(struck, l.nodes, string(text))))
	if errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = errors.Join(err, fmt.Errorf("run %d hung for %s: see %s", l.runs, hangLimit, saved))
	} else if code != 0 && len(struck) == 0 {
		lines := strings.Split(string(text), "\n")
		err = errors.Join(err, fmt.Errorf("run %d met no fault, and exited with %d:\n%s", l.runs, code, strings.Join(lines[max(len(lines)-12, 0):], "\n")))
	}
	return struck, code, errors.Join(err, ctx.Err())
}

// strikeInTime waits for the trial's moment. With nothing to hit then, it takes the next event.
func (l *link) strikeInTime(running context.Context, log *runLog, plan trial, slipway *os.Process) (hit, error) {
	log.read()
	for wanted := len(log.fresh) + max(plan.events-len(l.seen), 1); pause(running, 20*time.Millisecond); {
		if log.read(); len(log.fresh) < wanted {
			continue
		} else if !pause(running, plan.delay) {
			break
		}
		log.read()
		at, victim := log.fresh[len(log.fresh)-1], l.targets[plan.pick%len(l.targets)]
		// The leading master logs what it does to another node, and names that.
		for _, text := range []string{at.node, at.text} {
			if i := slices.IndexFunc(l.targets, func(m machine) bool { return strings.Contains(text, m.label()) || strings.Contains(text, m.name) }); i >= 0 && plan.atWork {
				victim = l.targets[i]
			}
		}
		if dealt, err := strike(running, plan, victim, slipway); err != nil || dealt.fault != "" {
			return hit{blow: dealt, plan: plan, victim: victim, at: at}, err
		}
		wanted = len(log.fresh) + 1
	}
	return hit{}, nil
}

// runLog follows the log of one run.
type runLog struct {
	link    *link
	earlier []string
	// fresh has the events that no earlier run of the link has logged.
	fresh []event
}

func logsIn(c *cluster) []string {
	logs, _ := filepath.Glob(c.path("home", "logs", "*.log")) // the pattern is sound
	return logs
}

func (r *runLog) read() {
	for _, path := range logsIn(r.link.cluster) {
		if slices.Contains(r.earlier, path) {
			continue
		}
		text, _ := os.ReadFile(path) // the next look tries again
		for _, match := range eventLine.FindAllSubmatch(text, -1) {
			if found := (event{string(match[1]), string(match[2])}); !r.link.seen[found] {
				r.link.seen[found], r.fresh = true, append(r.fresh, found)
			}
		}
	}
}

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
