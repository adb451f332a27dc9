//go:build e2e && full

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/slipway/slipway/pkg/processor"
)

const hopelessManifests = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: fast, namespace: notes}
spec: {storageClassName: nvme, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: huge, namespace: kube-system}
spec: {containers: [{name: c, image: "cart:2", resources: {requests: {cpu: 500}}}]}
`

// With the profile, the sample's own pods are refused too, since they run as root.
func TestAnApplicationThatCannotRunFailsEarly(t *testing.T) {
	c := &lifecycle{cluster: newCluster(t, "unfit", "\n  image: [kubernetes:v1.34.3, e2e/notes:unfit]\n  profile: cis"+oneMaster), registry: shopRegistry(t)}
	c.vendor = c.shell
	c.build(t, "notes:unfit", map[string]string{"manifests/unfit.yaml": hopelessManifests})
	t.Cleanup(func() { c.try(t, "slipway", "image", "rm", "e2e/notes:unfit") })

	wantReady(t, c.apply(t, "--no-wait"), 1)
	c.wantApps(t, "e2e/notes:unfit NotReady")
	wantWords(t, c.applyFails(t, 1).Error.Message, `the claim fast cannot bind: no volume matches it, and there is no StorageClass "nvme"`,
		"pod huge fits no node", "Insufficient cpu", "Deployment notes/notes: its pods are refused", "violates PodSecurity")
	c.wantProblem(t, processor.ProblemApplication, "", "Pod kube-system/huge")
}

func TestTheReleasesApplicationsCanBeRemoved(t *testing.T) {
	release, registry := releaseFile(t, "bin/slipway"), shopRegistry(t)
	c := &lifecycle{cluster: newCluster(t, "adopt", "\n  image: [kubernetes:v1.34.3, e2e/ledger:1, e2e/notes:1]"+oneMaster)}
	for _, name := range []string{"ledger", "notes"} {
		c.must(t, release, "image", "build", "--tag", "e2e/"+name+":1", "--mirror", "shop.example="+registry.URL(), "--mirror", "docker.io="+registry.URL(),
			filepath.Join(samples, "applications", name))
		t.Cleanup(func() { c.try(t, "slipway", "image", "rm", "e2e/"+name+":1") })
	}
	c.must(t, release, "apply", "-f", c.file, "--timeout", "5m")
	c.wantApps(t, "e2e/ledger:1 Unknown; e2e/notes:1 Unknown")
	wantWords(t, c.try(t, c.app("remove", "e2e/notes", "--yes")...).expect(t, 3), "--rerun e2e/notes")

	c.apply(t, "--rerun", "e2e/ledger", "--rerun", "e2e/notes")
	c.wantApps(t, "e2e/ledger:1 Ready; e2e/notes:1 Ready")
	wantEqual(t, "changed by a second apply", c.apply(t).Changed, false)
	c.rewrite(t, oneMaster)
	c.apply(t, "--prune", "--yes")
	for namespace, claim := range map[string]string{"ledger": "data-db-0", "notes": "pages"} {
		wantEqual(t, "what stays in "+namespace, c.get(t, "{.items[*].metadata.name}", "--namespace", namespace, "all,secrets,persistentvolumeclaims"), claim)
	}
}
