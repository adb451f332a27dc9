package main

import "context"

// prepareUpkeep returns the command's words.
func (c *cluster) prepareUpkeep(ctx context.Context, op operation) ([]string, error) {
	backup := c.path("upkeep.tar.gz")
	switch op {
	case backUp:
		return backupArgs(backup), nil
	case restore:
		return []string{"slipway", "restore", backup, "-f", c.currentFile(), "--yes"}, c.succeed(ctx, backupArgs(backup)...)
	}
	for _, node := range c.nodes {
		// A host's systemd ends with an error code to ask for a reboot.
		if !c.containers {
			if _, err := docker(ctx, "update", "--restart", "on-failure", node.container); err != nil {
				return nil, err
			}
		}
	}
	return []string{"slipway", "node", "reboot", "--cluster", clusterName, "--yes"}, nil
}

// afterUpkeep wants a backup to restore, and deletes the earlier data that a restore has kept.
func (l *link) afterUpkeep(ctx context.Context) (err error) {
	switch l.operation {
	case backUp:
		err = l.succeed(ctx, "slipway", "restore", l.path("upkeep.tar.gz"), "-f", l.currentFile(), "--dry-run")
	case restore:
		_, err = docker(ctx, "exec", l.volume.holder.container, "sh", "-c", "rm -r /var/lib/slipway/volumes/*.before-restore-*")
	}
	return err
}
