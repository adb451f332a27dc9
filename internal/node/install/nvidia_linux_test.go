package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// driverHost runs nvidia-driver.sh on a machine made of the files in a temporary folder. Its PATH
// has no driver of the machine that runs the test.
type driverHost struct{ scratch }

func newDriverHost(t *testing.T) driverHost {
	host := driverHost{newScratch(t, "run/keep", "bin/keep")}
	for name := range strings.FieldsSeq("sh cat chmod flock grep mkdir rm sha256sum tail timeout uname") {
		program, err := exec.LookPath(name)
		check(t, err)
		check(t, os.Symlink(program, filepath.Join(host.root, "bin", name)))
	}
	return host
}

func (h driverHost) run(stdin, program string, args ...string) (string, error) {
	program = regexp.MustCompile(`([ =>:])/(etc|var|run|usr|sbin|bin)\b`).ReplaceAllString(program, "${1}"+h.root+"/${2}")
	return shell(h.t, stdin, "PATH="+h.root+"/bin; cd "+h.root+"\n"+program, args...)
}

func TestResetRemovesOnlyTheDriverThatWasInstalledHere(t *testing.T) {
	driver := func(version, smi string) string {
		return "echo 'rm bin/nvidia-* # " + version + "' >bin/nvidia-uninstall; echo " + smi + " >bin/nvidia-smi; chmod +x bin/nvidia-*\n"
	}
	const fails = "echo ERROR: no kernel source tree; exit 1"
	for name, test := range map[string]struct {
		before, installer, after string
		complaint                string
		stays                    bool
	}{
		"ours":                      {installer: driver("ours", "true")},
		"ours, which finds no GPU":  {installer: driver("ours", "false"), complaint: "finds no GPU"},
		"ours, half installed":      {installer: driver("ours", "false") + fails, complaint: "nouveau"},
		"theirs, after ours":        {installer: driver("ours", "true"), after: driver("theirs", "true"), stays: true},
		"theirs, after our failure": {installer: fails, after: driver("theirs", "true"), complaint: "no kernel source tree", stays: true},
		"theirs, before it":         {before: driver("theirs", "false"), installer: fails, complaint: "Secure Boot", stays: true},
	} {
		host, program := newDriverHost(t), string(asset("nvidia-driver.sh"))
		_, err := host.run("", test.before)
		check(t, err)
		if output, err := host.run(test.installer, program, "install"); (err == nil) != (test.complaint == "") || !strings.Contains(output, test.complaint) {
			t.Errorf("%s: %v: %s", name, err, output)
		}
		_, err = host.run("", test.after)
		check(t, err)
		for range 2 {
			if output, err := host.run("", program, "remove"); err != nil {
				t.Errorf("%s: %v: %s", name, err, output)
			}
		}
		if _, err := os.Stat(host.root + "/bin/nvidia-smi"); (err == nil) != test.stays {
			t.Errorf("%s: after reset: %v", name, err)
		}
		if left, _ := filepath.Glob(host.root + "/*/*/*/*"); len(left) > 0 {
			t.Errorf("%s: left %q", name, left)
		}
	}
}
