package backupfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// streams are of sizes around that of a part.
func streams() map[string][]byte {
	all := map[string][]byte{}
	for name, size := range map[string]int{"small": 10, "exact": partSize, "large": 2*partSize + 1} {
		all[name] = bytes.Repeat([]byte(name), size)[:size]
	}
	return all
}

func withVolumes(partial bool, names ...string) ChooseVolumes {
	return func([]corev1.PersistentVolume) (Volumes, error) {
		volumes := Volumes{Partial: partial, Copy: func(set VolumeSet, w io.Writer) error {
			content, found := streams()[set.Folders[0]]
			if !found {
				return errors.New("the node has gone")
			}
			_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{bytes.NewReader(content)}, make([]byte, 1<<16))
			return err
		}}
		for _, name := range names {
			volumes.Sets = append(volumes.Sets, VolumeSet{Node: "worker", Folders: []string{name}, Bytes: 1})
		}
		return volumes, nil
	}
}

func writeWith(t *testing.T, path string, protection Protection, volumes ChooseVolumes) error {
	target, err := NewTarget(path, sampleRecord(), protection)
	if err != nil {
		return err
	}
	volume := stored("/registry/persistentvolumes/pvc-1", &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-1"}})
	return target.Write(t.Context(), []Source{serving(sample(false), installed(t, volume))}, volumes, func(string) {})
}

func wantStreams(t *testing.T, path string, keys Keys, names ...string) {
	t.Helper()
	archive, err := Open(path, keys)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var got []string
	must(0, archive.EachVolumeSet(func(set VolumeSet, stream io.Reader) error {
		content, err := io.ReadAll(stream)
		if got = append(got, set.Folders[0]); !bytes.Equal(content, streams()[set.Folders[0]]) {
			t.Errorf("%s has changed", set.Folders[0])
		}
		return err
	}))
	if !slices.Equal(got, names) || len(archive.PersistentVolumes) != 1 {
		t.Errorf("the backup has %q, and the snapshot %d volumes", got, len(archive.PersistentVolumes))
	}
}

func TestVolumesComeBackAsTheyWent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup.tar.gz")
	must(0, writeWith(t, path, Protection{}, withVolumes(false, "exact", "small", "large")))
	wantStreams(t, path, Keys{}, "exact", "small", "large")

	whole := must(os.ReadFile(path))
	flipped := slices.Clone(whole)
	flipped[len(flipped)-200] ^= 1
	for name, content := range map[string][]byte{"cut short": whole[:len(whole)-200], "without its end": whole[:len(whole)-4], "with a wrong bit": flipped} {
		must(0, os.WriteFile(path, content, 0o600))
		if _, err := Open(path, Keys{}); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoBackupTakesTheVolumesOfAnEarlierOneAway(t *testing.T) {
	recipient := must(age.GenerateHybridIdentity()).Recipient()
	for name, protection := range map[string]Protection{"plain": {}, "for a recipient": {Recipients: []age.Recipient{recipient}}} {
		path := filepath.Join(t.TempDir(), "backup")
		must(0, writeWith(t, path, protection, withVolumes(false, "small")))
		before := must(os.ReadFile(path))
		for want, volumes := range map[string]ChooseVolumes{"it holds volumes": withVolumes(true), "the node has gone": withVolumes(false, "small", "other")} {
			if err := writeWith(t, path, protection, volumes); err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(before, must(os.ReadFile(path))) {
				t.Errorf("%s: got %v, want %q and the file as it was", name, err, want)
			}
		}
		lacking := func(folder string) ChooseVolumes {
			return func([]corev1.PersistentVolume) (Volumes, error) { return Volumes{Lacking: []string{folder}}, nil }
		}
		if writeWith(t, path, protection, lacking("small")) == nil {
			t.Errorf("%s: the only copy of a lost volume was replaced", name)
		}
		if err := writeWith(t, path, protection, lacking("never held")); err != nil {
			t.Errorf("%s, once the volume has been deleted: %v", name, err)
		}
	}
}

func TestAVolumesNameCannotLeadElsewhere(t *testing.T) {
	for _, name := range []string{"", "..", "a/b", ".slipway-restore"} {
		var archive bytes.Buffer
		head := manifest{Format: formatWithVolumes, Volumes: []VolumeSet{{Folders: []string{name}}}}
		must(0, pack(&archive, head, nil, func(VolumeSet, io.Writer) error { return nil }))
		if _, err := newReader(&archive); !errors.Is(err, ErrDamaged) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
