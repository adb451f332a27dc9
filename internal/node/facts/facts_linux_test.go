package facts

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/slipway/slipway/internal/drivers/infratest"
	"github.com/slipway/slipway/pkg/infradriver"
)

// rootedNode runs facts.sh on a machine made of the files in a temporary folder.
type rootedNode struct {
	infradriver.Node
	t    *testing.T
	root string
}

func newNode(t *testing.T) rootedNode {
	node := rootedNode{t: t, root: t.TempDir()}
	for name, content := range map[string]string{
		"proc/cpuinfo":           "processor : 0\nmodel name : a processor\nprocessor : 1\n",
		"proc/meminfo":           "MemTotal:        4194304 kB\nMemFree: 1 kB\n",
		"proc/self/status":       "CapBnd:\t000001ffffffffff\n",
		"run/systemd/system/a":   "",
		"sys/class/net/eth0/mtu": "1450\n",
		"bin/uname":              "#!/bin/sh\necho web 6.1.0 x86_64\n",
		"bin/ip":                 "#!/bin/sh\n[ $2 != address ] || echo '2: eth0    inet 192.0.2.5/24 brd 192.0.2.255 scope global eth0'\n",
		"bin/ss":                 "#!/bin/sh\necho 'tcp LISTEN 0 128 0.0.0.0:22 0.0.0.0:* users:((\"sshd\",pid=7,fd=3))'\n",
		"etc/machine-id":         "0123\n",
		"proc/self/cgroup":       "2:cpu:/\n1:memory:/a:b\n0::/\n",
		"proc/swaps":             "Filename\tType\n",
		"bin/systemctl":          "#!/bin/sh\n[ $1 = show ] || exec echo https_proxy=http://units.test\nshift 3\nprintf 'Id=%s\\nActiveState=active\\nUnitFileState=enabled\\n\\n' \"$@\"\n",
	} {
		node.write(name, content)
	}
	return node
}

func (n rootedNode) write(name, content string) infradriver.File {
	path := filepath.Join(n.root, name)
	check(n.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(n.t, os.WriteFile(path, []byte(content), 0o700))
	return infradriver.NewFile(path, 0o700, []byte(content))
}

func (n rootedNode) Run(ctx context.Context, cmd infradriver.Command) error {
	cmd.Argv[2] = regexp.MustCompile(`([ "=(])/(proc|sys|run|opt|usr|etc|boot|lib)/`).ReplaceAllString(cmd.Argv[2], "${1}"+n.root+"/${2}/")
	env := []string{"PATH=" + n.root + "/bin:" + os.Getenv("PATH"), "http_proxy=http://proxy.test"}
	return infratest.Here{Dir: n.root, Env: env}.Run(ctx, cmd)
}

func (n rootedNode) gather(questions Questions) *Facts {
	n.t.Helper()
	known, err := Gather(n.t.Context(), n, questions)
	check(n.t, err)
	return known
}

func TestGatherDescribesTheMachine(t *testing.T) {
	for version, files := range map[int]map[string]string{
		1: {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n", "memory/memory.limit_in_bytes": "1073741824\n"},
		2: {"cgroup.controllers": "cpu memory\n", "cpu.max": "50000 100000\n", "memory.max": "1073741824\n"},
	} {
		node := newNode(t)
		for name, content := range files {
			node.write("sys/fs/cgroup/"+name, content)
		}
		same(t, &Facts{
			Hostname: "web", Arch: "amd64", Kernel: "6.1.0", Systemd: true, CgroupV2: version == 2, CanProtectFromOOM: true,
			MachineID: "0123", Controllers: []string{"cpu", "memory"}, Listening: []uint16{22}, Sockets: []Socket{{Port: 22, Program: "sshd"}},
			Capacity: Resources{2000, 4 << 30}, Limit: Resources{500, 1 << 30},
			Addresses: []Address{{netip.MustParsePrefix("192.0.2.5/24"), "eth0", 1450}},
			Proxy:     map[string]string{"HTTP_PROXY": "http://proxy.test", "HTTPS_PROXY": "http://units.test"},
			Units:     map[string]Unit{"a.service": {true, true}, "b.timer": {true, true}},
			Programs:  map[string]bool{"ip": true},
		}, node.gather(Questions{Units: []string{"a.service", "b.timer"}, Programs: []string{"ip", "no-such-program"}}))
	}
}

func TestTheKernelsConfigurationIsReadFromEitherPlace(t *testing.T) {
	const config = "CONFIG_VETH=y\n# CONFIG_NFT_NUMGEN is not set\nCONFIG_NFT_CT=m\n# CONFIG_NFT_FIB_IPV4 is not set\n# CONFIG_TLS is not set\n"
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(config))
	check(t, errors.Join(err, packer.Close()))
	for name, content := range map[string]string{"proc/config.gz": packed.String(), "boot/config-6.1.0": config} {
		node := newNode(t)
		node.write(name, content)
		node.write("bin/modprobe", "#!/bin/sh\nexit 1")
		known := node.gather(Questions{Modules: []Module{{"veth", "VETH"}, {"tls", "TLS"}}})
		same(t, []string{"CONFIG_NFT_NUMGEN", "CONFIG_NFT_FIB_IPV4"}, known.UnsetOptions)
		same(t, map[string]bool{"veth": true}, known.Modules)
	}
}

func TestFileNamesStayText(t *testing.T) {
	node := newNode(t)
	for _, name := range []string{"plain", "two  spaces", "*", "$(touch ran)", `'"`, "é:-n"} {
		asked, found := node.write("files/"+name, "\x00\xff\n"+name), node.write("tree/deep/"+name, name)
		absent := asked.Path + " absent"
		known := node.gather(Questions{
			Files: []string{asked.Path, absent}, Trees: []string{node.root + "/tree", absent}, Contents: []string{asked.Path, absent},
		})
		if !known.Holds(asked) || !known.Holds(found) || !known.Has(node.root+"/tree/deep") || known.Has(absent) {
			t.Errorf("%s: got %v", name, known.Files)
		}
		same(t, map[string][]byte{asked.Path: []byte("\x00\xff\n" + name)}, known.Contents)
		if asked.Mode = 0o755; known.Holds(asked) {
			t.Errorf("%s: another mode goes unseen", name)
		}
	}
	if _, err := os.Stat(node.root + "/ran"); err == nil {
		t.Error("a file's name was run")
	}
}

func TestAnEmptyFileAndADanglingLinkExist(t *testing.T) {
	node := newNode(t)
	empty, link := node.write("empty", ""), node.root+"/link"
	check(t, os.Symlink("nowhere", link))
	known := node.gather(Questions{Files: []string{empty.Path, link}, Contents: []string{empty.Path}})
	if _, read := known.Contents[empty.Path]; !read || !known.Holds(empty) || !known.Has(link) {
		t.Errorf("got %v and %v", known.Files, known.Contents)
	}
}

func TestTheListOfChecksumsVouchesOnlyForOlderFiles(t *testing.T) {
	node := newNode(t)
	program := node.write("program", "large")
	list := node.write("opt/slipway/checksums", "listed  "+program.Path+"\nlisted  "+node.root+"/gone\n")
	listed := time.Unix(1e9, 0)
	check(t, os.Chtimes(list.Path, listed, listed))
	for age, want := range map[time.Duration]string{-time.Hour: "listed", time.Hour: program.SHA256} {
		check(t, os.Chtimes(program.Path, listed.Add(age), listed.Add(age)))
		same(t, map[string]File{program.Path: {0o700, 5, want}}, node.gather(Questions{Files: []string{program.Path, node.root + "/gone"}}).Files)
	}
}

func TestAListingThatFailsIsNotAnEmptyOne(t *testing.T) {
	node := newNode(t)
	for program, want := range map[string]Facts{
		"echo a:1 sha256:1; exit 124": {},
		"true":                        {DockerImagesListed: true},
		"echo a:1 sha256:1":           {DockerImagesListed: true, DockerImages: map[string]string{"a:1": "sha256:1"}},
	} {
		node.write("usr/local/bin/docker", "#!/bin/sh\n"+program)
		known := node.gather(Questions{DockerImages: true})
		same(t, want, Facts{ImagesListed: known.ImagesListed, DockerImagesListed: known.DockerImagesListed, DockerImages: known.DockerImages})
	}
}

func TestGatherFindsGPUsAndWhatTheirDriverNeeds(t *testing.T) {
	const secureBoot = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	node := newNode(t)
	want := func(want NVIDIA, files map[string]string) {
		t.Helper()
		for name, content := range files {
			node.write(name, content)
		}
		same(t, want, node.gather(Questions{NVIDIA: true}).NVIDIA)
	}
	// The card's sound device is NVIDIA's too.
	want(NVIDIA{Compiler: true}, map[string]string{
		"bin/cc": "", "bin/make": "", "bin/nvidia-smi": "#!/bin/sh\nexit 9", secureBoot: "\x01\x00\x00\x00\x00",
		"sys/bus/pci/devices/1/vendor": "0x10de\n", "sys/bus/pci/devices/1/class": "0x040300\n",
	})
	want(NVIDIA{Compiler: true, Device: true, Nouveau: true, SecureBoot: true, Silent: true}, map[string]string{
		"bin/nvidia-smi": "#!/bin/sh\nexit 124", secureBoot: "\x06\x00\x00\x00\x01", "sys/module/nouveau/refcnt": "",
		"sys/bus/pci/devices/2/vendor": "0x10de\n", "sys/bus/pci/devices/2/class": "0x030200\n",
	})
	want(NVIDIA{Compiler: true, Device: true, Nouveau: true, SecureBoot: true, Loaded: true, Works: true}, map[string]string{
		"bin/nvidia-smi": "#!/bin/sh\necho GPU 0", "sys/module/nvidia/refcnt": "",
	})
}

func TestPatternsAreMatchedOnlyOnABareNode(t *testing.T) {
	node := newNode(t)
	dropIn, plugin := node.write("etc/systemd/system/a.service.d/my own.conf", "[Service]"), node.write("plugins/one", "large")
	asked := Questions{Patterns: []string{node.root + "/etc/systemd/*/a.service.d/*.conf", node.root + "/plugins/*", node.root + "/absent/*"}}
	known := node.gather(asked)
	same(t, []string{dropIn.Path, plugin.Path}, known.Matches)
	same(t, map[string][]byte{dropIn.Path: []byte("[Service]")}, known.Contents)
	node.write("etc/slipway/inventory.json", "{}")
	same(t, nil, node.gather(asked).Matches)
}

func TestGatherFindsWhatIsInTheWayOfAFolder(t *testing.T) {
	node := newNode(t)
	file, link := node.write("file", "").Path, node.root+"/link"
	check(t, os.Symlink("nowhere", link))
	node.write("locked/a", "")
	node.write("bin/findmnt", "#!/bin/sh\necho rw,noexec\ncase $4 in */locked) ;; *) echo rw ;; esac\n")
	same(t, map[string][]Restriction{file + "/bin": {Blocked}, link: {Blocked}, link + "/bin": {Blocked}, node.root + "/locked/new/bin": {NoExec}}, node.gather(Questions{
		Writable:   []string{file, file + "/bin", link, link + "/bin", node.root + "/new/bin"},
		Executable: []string{node.root + "/locked/new/bin", node.root + "/new/bin"},
	}).Restrictions)
}

func TestAModuleThatIsTurnedOffIsMissing(t *testing.T) {
	node := newNode(t)
	node.write("bin/modprobe", "#!/bin/sh\n[ $2 = veth ] && echo insmod veth.ko || echo 'install /bin/true '\n")
	node.write("lib/modules/6.1.0/modules.builtin", "")
	same(t, map[string]bool{"veth": true}, node.gather(Questions{Modules: []Module{{"veth", "VETH"}, {"overlay", "OVERLAY_FS"}}}).Modules)
}

func TestGatherReadsTheHostsSettings(t *testing.T) {
	node := newNode(t)
	for name, content := range map[string]string{
		"proc/swaps":                             "Filename\tType\n/swap file\n",
		"proc/sys/fs/inotify/max_user_instances": "128\n",
		"proc/sys/fs/inotify/max_user_watches":   "8192\n",
		"etc/environment":                        "export NO_PROXY=\"a, b\"\nOTHER=1\n",
		"usr/sbin/nft":                           "#!/bin/sh\necho 'nftables v1.0.6 (Lester Gooch #5)'",
		"bin/ip": "#!/bin/sh\n[ $2 = address ] || exit\n" +
			"echo '2: eth0    inet6 2001:db8::5/64 scope global deprecated dynamic'\necho '2: eth0    inet6 2001:db8::6/64 scope global temporary dynamic'\n",
	} {
		node.write(name, content)
	}
	known := node.gather(Questions{})
	same(t, Facts{Swap: true, Inotify: Inotify{128, 8192}, NFTVersion: "1.0.6", Deprecated: []netip.Addr{netip.MustParseAddr("2001:db8::5")}},
		Facts{Swap: known.Swap, Inotify: known.Inotify, NFTVersion: known.NFTVersion, Deprecated: known.Deprecated, Addresses: known.Addresses})
	same(t, "a, b", known.Proxy["NO_PROXY"])
}

func TestEachFolderGetsItsOwnDiskAndItsEntries(t *testing.T) {
	node := newNode(t)
	node.write("bin/stat", "#!/bin/sh\nshift 3\nfor place; do case $place in *small) echo \"512 4 1 $place\" ;; *large) echo \"512 8 2 $place\" ;; esac; done")
	small, large := filepath.Dir(node.write("a small/deep/file", "").Path), node.write("large/file", "").Path
	top := filepath.Dir(small)
	known := node.gather(Questions{
		Disks:   []string{node.root + "/fails", top + "/new/folder", node.root + "/large", top},
		ListTop: []string{node.root + "/absent", top}, ListAll: []string{node.root + "/large", node.root + "/absent"},
	})
	same(t, map[string]Disk{top + "/new/folder": {2048, 512}, top: {2048, 512}, node.root + "/large": {4096, 1024}}, known.Disks)
	same(t, []string{top, small, node.root + "/large", large}, known.Entries)
}

func TestOnlyANodeThatHasJoinedIsBrief(t *testing.T) {
	node := newNode(t)
	node.write("opt/slipway/bin/slipway-host", "#!/bin/sh\necho routes; echo packet rules")
	node.write("opt/slipway/bin/slipway-policy", "#!/bin/sh\necho enforces")
	want := func(asked Questions, want Facts) {
		t.Helper()
		known := node.gather(asked)
		same(t, want, Facts{Brief: known.Brief, Drift: known.Drift, EnforcesPolicy: known.EnforcesPolicy})
	}
	whole := Facts{Drift: []string{"routes", "packet rules"}, EnforcesPolicy: true}
	want(Questions{}, Facts{})
	want(Questions{Drift: true}, whole) // the same check tells of the policy's rules
	want(Questions{Drift: true, EnforcesPolicy: true, Brief: true}, whole)
	node.write("etc/kubernetes/kubelet.conf", "")
	want(Questions{Drift: true, EnforcesPolicy: true}, whole)
	want(Questions{Drift: true, EnforcesPolicy: true, Brief: true}, Facts{Brief: true, EnforcesPolicy: true})
}
