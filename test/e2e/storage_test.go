//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/slipway/slipway/test/internal/busybox"
)

// The claim comes before its class, as it may in a folder of manifests.
const ownStorage = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: early}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: replicated, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: example.com/replicated
volumeBindingMode: WaitForFirstConsumer
`

const restrictedWriter = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: notes}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  restartPolicy: Never
  tolerations: [{operator: Exists}]
  securityContext: {runAsNonRoot: true, runAsUser: 1234, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: notes, persistentVolumeClaim: {claimName: notes}}]
  containers:
    - name: main
      image: ` + busybox.Name + `
      imagePullPolicy: Never
      command: [sh, -c, "echo kept >/notes/note"]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: notes, mountPath: /notes}]
`

func TestTheDefaultClassOnAHostYieldsToAnApplications(t *testing.T) {
	const spec = "\n  image: [kubernetes:v1.34.3%s]\n  profile: cis\n  hosts: [{roles: [master], ips: [%s]}]\n"
	host, dir := startHosts(t, 1)[0], t.TempDir()
	c := newHostCluster(t, "class", fmt.Sprintf(spec, ", e2e/disks:1", host))
	writeFile(t, filepath.Join(dir, "Kubefile"), "FROM scratch\nCOPY . .\nCMD [\"kubectl apply -f manifests\"]\n")
	writeFile(t, filepath.Join(dir, "manifests", "disks.yaml"), ownStorage)
	c.must(t, "slipway", "image", "build", "--tag", "e2e/disks:1", dir)
	t.Cleanup(func() { c.try(t, "slipway", "image", "rm", "e2e/disks:1") })
	wantDefaults := func(want string) {
		t.Helper()
		const marks = `{range .items[*]}{.metadata.name}={.metadata.annotations.storageclass\.kubernetes\.io/is-default-class} {end}`
		wantEqual(t, "the default marks", c.get(t, marks, "storageclasses"), want)
		wantEqual(t, "what a second apply changes", c.apply(t).Changed, false)
	}

	c.apply(t)
	wantDefaults("replicated=true slipway-local=false")
	wantEqual(t, "the class of the early claim", c.get(t, "{.spec.storageClassName}", "pvc", "early"), "replicated")

	c.rewrite(t, "\n  ssh: {pk: "+os.Getenv("LAB_SSH_KEY")+"}"+fmt.Sprintf(spec, "", host))
	c.apply(t, "--prune", "--yes", "--delete-volumes")
	wantDefaults("slipway-local=true")

	c.must(t, "slipway", "load-image", "-f", c.file, "--archive", busyboxFile(t))
	c.feed(t, restrictedWriter, "kubectl", "apply", "-f", "-").expect(t, 0)
	c.kubectl(t, "wait", "--for", "jsonpath={.status.phase}=Succeeded", "pod/writer", "--timeout", "2m")
	wantEqual(t, "the volume's data", c.on(t, hostContainer(host), "cat /var/lib/slipway/volumes/*_default_notes/note"), "kept")
}
