package guard

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway/slipway/internal/node/volumecopy"
	"github.com/slipway/slipway/internal/run"
)

// PlaceVolumes puts the volumes that have been unpacked on the task's node in the place of its own, and says where those are kept.
func PlaceVolumes(ctx context.Context, task *run.Task) error {
	if err := Check(ActRestoreVolumes, Present{Marked: task.State().Record().Restoring}); err != nil {
		return err
	}
	aside, err := volumecopy.On(task.Node()).Place(ctx, time.Now())
	for _, folder := range aside {
		task.Warn("what " + task.Member().Label() + " had in a volume is kept in " + folder + ": delete that once you do not need it")
	}
	return err
}

// MoveVolume ties a volume that has come with a backup's data to another node.
func MoveVolume(ctx context.Context, task *run.Task, next *corev1.PersistentVolume) error {
	if err := Check(ActRestoreVolumes, Present{Marked: task.State().Record().Restoring}); err != nil {
		return err
	}
	return task.State().API.ReplaceVolume(ctx, next)
}
