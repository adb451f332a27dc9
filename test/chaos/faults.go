package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

//go:embed cut.sh
var cutScript string

// blow is a fault that was dealt. It is zero if there was nothing to hit.
type blow struct {
	fault fault
	what  string
	// The fault took effect between these two times.
	earliest, latest time.Time
}

// struck reports whether the fault came while a command ran that ended at this time, with this code.
func (b blow) struck(ended time.Time, code int) bool {
	switch b.fault {
	case "":
		return false
	case kill:
		return code < 0
	}
	return b.latest.Before(ended) || (code != 0 && b.earliest.Before(ended))
}

// strike returns once the fault has healed. running ends with the command.
func strike(running context.Context, plan trial, victim machine, slipway *os.Process) (blow, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), 3*time.Minute)
	defer cancel()
	began := time.Now()
	switch plan.fault {
	case kill:
		_ = slipway.Kill() // the exit code shows whether it came in time
		return blow{kill, "kill Slipway", began, began}, nil
	case cut:
		if ended, err := docker(ctx, "exec", victim.container, "sh", "-c", cutScript); err != nil || ended == "" {
			return blow{}, err
		}
		return blow{cut, "cut the connection to " + victim.label(), began, time.Now()}, nil
	case partition:
		boot := currentBoot(ctx, victim)
		dealt, err := unplug(ctx, victim, func() { pause(running, plan.length) })
		return dealt, unlessEnded(ctx, victim, boot, err)
	}
	return powerCycle(ctx, victim)
}

// unplug takes the machine's link off its bridge while wait runs, so that packets vanish unanswered.
func unplug(ctx context.Context, victim machine, wait func()) (blow, error) {
	peer, err := docker(ctx, "exec", victim.container, "cat", "/sys/class/net/eth0/iflink")
	if err != nil {
		return blow{}, err
	}
	index, err := strconv.Atoi(peer)
	if err != nil {
		return blow{}, err
	}
	port, err := net.InterfaceByIndex(index)
	if err != nil {
		return blow{}, err
	}
	shown, err := ipLink(ctx, "show", port.Name)
	_, after, found := strings.Cut(shown, " master ")
	if !found {
		return blow{}, cmp.Or(err, fmt.Errorf("%s is on no bridge", port.Name))
	}
	if _, err := ipLink(ctx, "set", port.Name, "nomaster"); err != nil {
		return blow{}, err
	}
	began := time.Now()
	wait()
	_, err = ipLink(ctx, "set", port.Name, "master", strings.Fields(after)[0])
	what := fmt.Sprintf("partition %s for %s", victim.label(), time.Since(began).Round(time.Second))
	return blow{partition, what, began, began}, err
}

// currentBoot is empty for a machine that does not run.
func currentBoot(ctx context.Context, m machine) string {
	started, _ := docker(ctx, "inspect", "--format", `{{if eq .State.Status "running"}}{{.State.StartedAt}}{{end}}`, m.container)
	return started
}

// unlessEnded drops an error about a boot that has ended, as when Slipway reboots or removes the machine.
func unlessEnded(ctx context.Context, m machine, boot string, err error) error {
	if err == nil || boot == "" {
		return nil
	}
	// The engine needs a moment to notice.
	return eventually(ctx, 10*time.Second, func() error {
		if currentBoot(ctx, m) == boot {
			return err
		}
		return nil
	})
}

func ipLink(ctx context.Context, args ...string) (string, error) {
	argv := append([]string{"ip", "link"}, args...)
	if os.Geteuid() != 0 {
		argv = append([]string{"sudo"}, argv...)
	}
	return output(exec.CommandContext(ctx, argv[0], argv[1:]...))
}

// powerCycle gives the machine no time to shut down.
func powerCycle(ctx context.Context, victim machine) (blow, error) {
	boot, began := currentBoot(ctx, victim), time.Now()
	if _, err := docker(ctx, "kill", victim.container); err != nil {
		return blow{}, unlessEnded(ctx, victim, boot, err)
	}
	dealt := blow{restart, "restart " + victim.label(), began, time.Now()}
	_, err := docker(ctx, "start", victim.container)
	if err == nil {
		err = awaitBoot(ctx, victim)
	}
	return dealt, unlessGone(ctx, victim, err)
}

// unlessGone drops an error about a container that Slipway has yet to start, or is removing.
func unlessGone(ctx context.Context, m machine, err error) error {
	if err == nil || m.address != "" {
		return err
	}
	// For a moment after a container's first process has died, the engine still calls it running, and cannot enter it.
	if text := err.Error(); strings.Contains(text, "is not running") || strings.Contains(text, "No such container") || strings.Contains(text, "setns") {
		return nil
	}
	if state, _ := docker(ctx, "inspect", "--format", "{{.State.Status}}", m.container); state != "running" {
		return nil
	}
	return err
}

// awaitBoot waits as a user would before running a command again: for systemd and sshd, not for Kubernetes.
func awaitBoot(ctx context.Context, m machine) error {
	return eventually(ctx, settling, func() error {
		_, err := docker(ctx, "exec", m.container, "systemctl", "is-active", "multi-user.target")
		return unlessGone(ctx, m, err)
	})
}
