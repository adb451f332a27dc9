package install

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slipway/slipway/internal/drivers/infratest"
)

func TestResetKnowsTheClustersProcessesAndNamesThoseThatStay(t *testing.T) {
	for _, root := range []string{"", "/kubepods.slice/pod.slice:cri-containerd:abc"} {
		s := newScratch(t, "var/usrlocal/bin/kubeadm", "usr/local -> ../var/usrlocal", "proc/9/exe -> ../../var/usrlocal/bin/kubeadm")
		var want []string
		for i, process := range []struct {
			name, cgroup, state string
			ours                bool
		}{
			{"systemd", "/init.scope", "S", false},
			{"shim", "/system.slice/containerd.service", "S", true},
			{"pod", "/kubepods.slice/kubepods-besteffort.slice/cri-containerd-1.scope", "D", true},
			{"moved-pod", "/own.slice/own-kubepods.slice/a", "S", true},
			{"ended", "/system.slice/kubelet.service", "Z", false},
			{"nested", "/machine.slice/libpod-1.scope/system.slice/containerd.service", "S", false},
			{"their-docker", "/system.slice/docker-1.scope", "S", false},
			{"alike", "/system.slice/kubelet.service-monitor.service", "S", false},
			{"kubeadm", "/user.slice/session-1.scope", "S", true},
		} {
			folder := filepath.Join(s.root, "proc", strconv.Itoa(i+1))
			check(t, os.MkdirAll(folder, 0o700))
			hierarchy := map[bool]string{true: "0::", false: "3:cpu:/\n1:name=systemd:"}[root == ""]
			for name, content := range map[string]string{"comm": process.name, "cgroup": hierarchy + root + process.cgroup, "status": "State:\t" + process.state} {
				check(t, os.WriteFile(filepath.Join(folder, name), []byte(content+"\n"), 0o600))
			}
			if process.ours {
				want = append(want, process.name+" (pid "+strconv.Itoa(i+1)+")")
			}
		}
		// The processes are only folders, and no signal is sent.
		program := strings.NewReplacer("/proc/", s.root+"/proc/", "/usr/local/", s.root+"/usr/local/", "kill -s", "true", "patience=30", "patience=0").Replace(string(asset("reset-processes.sh")))
		output, err := shell(t, "", program, strings.Fields((&Inventory{}).endProcesses("check").String())[1:]...)
		if got := strings.Split(strings.TrimSpace(output), "\n")[1:]; err == nil || !slices.Equal(got, want) {
			t.Errorf("below %q: got %v and\n%s", root, err, output)
		}
	}
}

func TestResetSparesAVolumeThatIsNamedThroughALink(t *testing.T) {
	s := newScratch(t, "disk/state/one/row", "disk/state/two/row", "disk/state/ours", "lib -> disk", "short -> lib/state/two")
	trees := s.paths("lib/state")
	spared, err := withOtherSpellings(t.Context(), infratest.Here{}, trees, s.paths("disk/state/one", "short"))
	check(t, err)
	_, err = shell(t, strings.Join(spared, "/\n")+"/", string(asset("reset-trees.sh")), trees...)
	check(t, err)
	s.want("disk/state/one/row", "disk/state/two/row", "lib", "short")
}
