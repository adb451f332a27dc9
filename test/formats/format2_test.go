package formats_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/cluster/access"
	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/archive"
	"github.com/slipway/slipway/internal/state/backupfile"
	"github.com/slipway/slipway/internal/state/records"
)

func TestTheRecordWithARevocation(t *testing.T) {
	record, err := records.Decode(stored(t, format2, "record.json"))
	check(t, err)
	want(t, "the revocations", record.Revocations, access.Revocations{"alice": 1})
	wantKept(t, format2, "record.json", record.Encode())
}

func TestTheEncryptedBackupWithAVolume(t *testing.T) {
	backup, err := backupfile.Open(filepath.Join(format2, "backup.tar.gz.age"), backupfile.Keys{Passphrase: func() (string, error) { return "sesame", nil }})
	check(t, err)
	defer backup.Close()
	want(t, "the revocations", backup.Record.Revocations, access.Revocations{"alice": 1})
	want(t, "the PersistentVolumes", len(backup.PersistentVolumes), 1)
	folder := filepath.Base(backup.PersistentVolumes[0].Spec.Local.Path)

	var row []byte
	check(t, backup.EachVolumeSet(func(set backupfile.VolumeSet, stream io.Reader) error {
		want(t, "the volume", append(set.Folders, set.Node), []string{folder, "stored-master-1"})
		for files := tar.NewReader(stream); ; {
			header, err := files.Next()
			if err != nil {
				return errors.Join(errors.New("the volume has no row"), err)
			} else if strings.HasSuffix(header.Name, folder+"/row") {
				row, err = io.ReadAll(files)
				return err
			}
		}
	}))
	want(t, "the row", string(row), "kept\n")
}

func TestTheSignedUpdate(t *testing.T) {
	store, err := image.Open(t.TempDir())
	check(t, err)
	_, err = archive.Load(t.Context(), store, bytes.NewReader(stored(t, format1, "archive.tar.gz")), "")
	check(t, err)

	key, err := archive.ParsePublicKey(stored(t, format2, "vendor.pub"))
	check(t, err)
	update, err := archive.Verified(bytes.NewReader(stored(t, format2, "update.tar.gz")), key)
	check(t, err)
	defer update.Close()
	_, err = archive.Load(t.Context(), store, update, "")
	check(t, err)

	payload, err := store.Payload(t.Context(), "e2e/shop:2", "amd64", nil)
	check(t, err)
	defer payload.Close()
	want(t, "the new file", contentOf(t, payload, "news"), "version two\n")
	want(t, "the earlier ones are there", strings.Contains(contentOf(t, payload, "registry/images.json"), "shop.example/front:1"), true)
}
