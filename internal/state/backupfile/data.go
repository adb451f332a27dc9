package backupfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/state/records"
)

// What can be wrong with a database that is not corrupt.
var (
	ErrEmptyCluster = errors.New("etcd's database holds an empty cluster, as it does on a master that has lost its data")
	ErrOtherCluster = errors.New("etcd's database holds another cluster")
	ErrLackingKey   = errors.New("the API server's file of keys cannot open all of etcd's database")
)

// Keys are known by their ends, since the API server's --etcd-prefix comes first.
const (
	recordKey    = "/secrets/kube-system/slipway-record"
	namespaceKey = "/namespaces/kube-system"
	volumesKey   = "/persistentvolumes/"
)

// installedKeys are written by an install, and never by a control plane that starts on an empty etcd.
// Any one will do, even encrypted or as a tombstone: a user may have deleted the others.
var installedKeys = []string{recordKey, "/configmaps/kube-system/kubeadm-config", "/clusterrolebindings/kubeadm:cluster-admins"}

// data is what a snapshot says of the cluster in it.
type data struct {
	revision  int64
	installed bool
	// origin is the UID of kube-system, which changes when a cluster starts over on an empty etcd. It is
	// empty if namespaces are encrypted.
	origin types.UID
	// record is nil if its Secret is deleted, damaged, or encrypted by another provider than secretbox.
	record *records.Record
	// volumes are by their keys.
	volumes map[string]corev1.PersistentVolume
}

func (d data) persistentVolumes() []corev1.PersistentVolume {
	return slices.SortedFunc(maps.Values(d.volumes), func(a, b corev1.PersistentVolume) int { return strings.Compare(a.Name, b.Name) })
}

// checkSnapshot proves that a snapshot can be read to its end, and holds the cluster with that UID.
func checkSnapshot(snapshot io.ReaderAt, size int64, uid string, encryption []byte) (found data, err error) {
	keys, _ := keysOf(encryption) // without them, encrypted values go unchecked
	// Only an object's last revision counts, since keys are rotated.
	unreadable := map[string]string{}
	found.volumes = map[string]corev1.PersistentVolume{}
	found.revision, err = etcd.WalkSnapshot(snapshot, size, func(change etcd.Change) (err error) {
		if delete(unreadable, change.Key); lackingKey(change.Value, keys) != "" {
			unreadable[change.Key] = lackingKey(change.Value, keys)
		}
		if change.Value, err = decrypt(change.Value, keys); err != nil {
			return fmt.Errorf("the object %q %w", change.Key, err)
		}
		return found.add(change)
	})
	switch {
	case err != nil:
		return found, err
	case !found.installed:
		return found, ErrEmptyCluster
	case len(unreadable) > 0:
		object := slices.Min(slices.Collect(maps.Keys(unreadable)))
		return found, fmt.Errorf("%w: %s is under the key %s", ErrLackingKey, object, unreadable[object])
	case found.record != nil && found.record.UID != uid:
		return found, fmt.Errorf("%w: %s, with the UID %s", ErrOtherCluster, found.record.Name, found.record.UID)
	}
	return found, nil
}

func (d *data) add(change etcd.Change) error {
	if !isIntact(change.Value) {
		return fmt.Errorf("the object %q cannot be decoded", change.Key)
	}
	is := func(key string) bool { return strings.HasSuffix(change.Key, key) }
	d.installed = d.installed || slices.ContainsFunc(installedKeys, is)
	switch {
	case is(recordKey):
		d.record = nil
		if secret, readable := decode(change.Value).(*corev1.Secret); readable {
			d.record, _ = records.Decode(secret.Data[recordEntry])
		}
	case is(namespaceKey):
		if namespace, readable := decode(change.Value).(*corev1.Namespace); readable {
			d.origin = namespace.UID
		}
	case strings.Contains(change.Key, volumesKey):
		delete(d.volumes, change.Key)
		if volume, readable := decode(change.Value).(*corev1.PersistentVolume); readable {
			d.volumes[change.Key] = *volume
		}
	}
	return nil
}

func decode(value []byte) runtime.Object {
	object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
	return object
}

// isIntact finds damage inside a large object, whose pages have no headers. It passes what it cannot
// know: encrypted values, and the fields of APIs that are not stable.
func isIntact(value []byte) bool {
	encoded, isProtobuf := bytes.CutPrefix(value, []byte("k8s\x00"))
	if !isProtobuf {
		isJSON := bytes.HasPrefix(value, []byte(`{"apiVersion":`)) || bytes.HasPrefix(value, []byte(`{"kind":`))
		return !isJSON || json.Valid(value)
	}
	var envelope runtime.Unknown
	if envelope.Unmarshal(encoded) != nil {
		return false
	}
	kind := envelope.GroupVersionKind()
	object, _ := scheme.Scheme.New(kind)
	message, known := object.(interface{ Unmarshal([]byte) error })
	return !known || kind.Version != "v1" || message.Unmarshal(envelope.Raw) == nil
}
