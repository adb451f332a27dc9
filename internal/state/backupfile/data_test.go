package backupfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/nacl/secretbox"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/slipway/slipway/internal/cluster/etcd"
	"github.com/slipway/slipway/internal/cluster/etcd/etcdtest"
	"github.com/slipway/slipway/internal/state/records"
)

type writes = []etcdtest.Write

// stored encodes an object as the API server does.
func stored(key string, object runtime.Object) etcdtest.Write {
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)
	return etcdtest.Write{Key: key, Value: must(runtime.Encode(encoder, object))}
}

func kubeSystem(uid types.UID) etcdtest.Write {
	return stored("/registry"+namespaceKey, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{UID: uid}})
}

func recordSecret(record *records.Record) etcdtest.Write {
	return stored("/registry"+recordKey, &corev1.Secret{Data: map[string][]byte{"record.json": record.Encode()}})
}

// installed is the snapshot of the sample's cluster, after some more writes.
func installed(t *testing.T, more ...etcdtest.Write) []byte {
	return etcdtest.Snapshot(t, append(writes{kubeSystem("first"), recordSecret(sampleRecord())}, more...)...)
}

// emptied is that of a master that has lost its data.
func emptied(t *testing.T) []byte {
	return etcdtest.Snapshot(t, kubeSystem("second"), stored("/registry/configmaps/kube-system/kube-root-ca.crt", &corev1.ConfigMap{}))
}

func TestASnapshotMustHoldTheCluster(t *testing.T) {
	own, other := recordSecret(sampleRecord()), recordSecret(&records.Record{Name: "shop", UID: "77aa"})
	pod := stored("/registry/pods/default/web", &corev1.Pod{Spec: corev1.PodSpec{Containers: slices.Repeat([]corev1.Container{{Name: "web"}}, 100)}})
	clear(pod.Value[500:600])
	key, nonce := [32]byte{1}, [24]byte{2}
	keys := []byte("resources: [{providers: [{aesgcm: {keys: [{name: first}]}}, {secretbox: {keys: [{name: k, secret: " + base64.StdEncoding.EncodeToString(key[:]) + "}]}}]}]")
	sealed := func(plain etcdtest.Write, key [32]byte) etcdtest.Write {
		return etcdtest.Write{Key: plain.Key, Value: secretbox.Seal(append([]byte("k8s:enc:secretbox:v1:k:"), nonce[:]...), plain.Value, &nonce, &key)}
	}
	for name, test := range map[string]struct {
		writes writes
		want   error
	}{
		"its record":                 {writes{own}, nil},
		"an encrypted record":        {writes{{Key: own.Key, Value: []byte("k8s:enc:aesgcm:v1:first:\xff\x00")}}, nil},
		"another prefix":             {writes{{Key: strings.Replace(own.Key, "/registry", "/mine/too", 1), Value: own.Value}}, nil},
		"a deleted record":           {writes{own, {Key: own.Key}}, nil},
		"a record long deleted":      {writes{stored("/registry/configmaps/kube-system/kubeadm-config", &corev1.ConfigMap{})}, nil},
		"a record that is damaged":   {writes{stored(own.Key, &corev1.Secret{})}, nil},
		"values of other programs":   {writes{own, {Key: "/mine", Value: []byte("{ not JSON")}}, nil},
		"its record under the key":   {writes{sealed(own, key)}, nil},
		"another's under the key":    {writes{sealed(other, key)}, ErrOtherCluster},
		"a Secret under another key": {writes{sealed(own, [32]byte{3})}, etcd.ErrCorrupt},
		"a key that is lost":         {writes{own, {Key: "/registry/secrets/a/b", Value: []byte("k8s:enc:secretbox:v1:gone:x")}}, ErrLackingKey},
		"a key that was rotated":     {writes{{Key: own.Key, Value: []byte("k8s:enc:secretbox:v1:gone:x")}, sealed(own, key)}, nil},
		"no keys":                    {nil, ErrEmptyCluster},
		"what Kubernetes makes":      {writes{kubeSystem("second")}, ErrEmptyCluster},
		"a mention of the record":    {writes{{Key: "/registry/events/a", Value: []byte(own.Key)}}, ErrEmptyCluster},
		"another's record":           {writes{own, other}, ErrOtherCluster},
		"a hole in an object":        {writes{own, pod}, etcd.ErrCorrupt},
		"a hole in JSON":             {writes{own, {Key: "/registry/a/b", Value: []byte("{\"apiVersion\":\x00\x00")}}, etcd.ErrCorrupt},
	} {
		snapshot := etcdtest.Snapshot(t, test.writes...)
		if _, err := checkSnapshot(bytes.NewReader(snapshot), int64(len(snapshot)), sampleRecord().UID, keys); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}
