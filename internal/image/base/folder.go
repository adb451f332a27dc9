package base

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

const kubeadmFile = "etc/kubeadm.yml"

// FolderError lists all that keeps a folder from becoming a base image.
type FolderError struct {
	Dir      string
	Problems []string
}

func (e *FolderError) Error() string {
	return fmt.Sprintf("cannot make a base image from %s:\n  %s", e.Dir, strings.Join(e.Problems, "\n  "))
}

// folder is the checked input of FromDir, or what FromUpstream has unpacked. Its
// maps are keyed by slash path within the folder.
type folder struct {
	dir      string
	versions Versions
	arch     string
	files    map[string]sourceFile
	// objects holds the programs and the libraries that they need. A file that
	// was tried and is not usable ELF has a nil entry.
	objects  map[string]*object
	problems []string
}

// sourceFile is a file as it was when the folder was checked.
type sourceFile struct {
	path string
	info fs.FileInfo
}

func statFile(path string) (sourceFile, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	return sourceFile{path: path, info: info}, err
}

func newFolder(dir string) *folder {
	return &folder{dir: dir, files: map[string]sourceFile{}, objects: map[string]*object{}}
}

func readFolder(dir string) (*folder, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, &FolderError{Dir: dir, Problems: []string{fileProblem("the folder", err)}}
	} else if !info.IsDir() {
		return nil, &FolderError{Dir: dir, Problems: []string{"it is not a folder; if it is an archive, unpack it first"}}
	}

	f := newFolder(dir)
	f.versions, f.problems = readVersions(filepath.Join(dir, versionsFile), func(program string) bool {
		_, err := os.Lstat(filepath.Join(dir, "bin", program))
		return err == nil
	})
	for _, name := range []string{"bin", "cni", "lib", "etc", "statics"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			f.addDir(name)
		}
	}
	for _, name := range f.under("etc") {
		if name != kubeadmFile {
			f.problemf("%s would not be used: the only file under etc/ is %s", name, kubeadmFile)
		}
	}
	f.checkPrograms()
	f.checkArchitecture()

	if len(f.problems) > 0 {
		return nil, &FolderError{Dir: dir, Problems: f.problems}
	}
	return f, nil
}

func (f *folder) problemf(format string, args ...any) {
	f.problems = append(f.problems, fmt.Sprintf(format, args...))
}

func fileProblem(name string, err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return name + " is missing"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Sprintf("%s: %v", name, err)
}

// addDir follows links to files, as folders of libraries are full of them.
func (f *folder) addDir(dir string) {
	children, err := os.ReadDir(filepath.Join(f.dir, dir))
	if err != nil {
		f.problems = append(f.problems, fileProblem(dir+"/", err))
	}
	for _, child := range children {
		name := dir + "/" + child.Name()
		switch {
		case child.Name() == ".DS_Store" || strings.HasPrefix(child.Name(), "._"):
			// macOS leaves these in folders and archives.
		case strings.HasPrefix(child.Name(), ".wh.") || !utf8.ValidString(name):
			f.problemf("%q cannot be a name in an image: rename it", name)
		case child.IsDir():
			f.addDir(name)
		default:
			file, err := statFile(filepath.Join(f.dir, name))
			switch {
			case err == nil:
				f.files[name] = file
			case errors.Is(err, fs.ErrNotExist):
				f.problemf("%s is a link to nothing", name)
			default:
				f.problems = append(f.problems, fileProblem(name, err))
			}
		}
	}
}

// under lists the files below a folder, in order.
func (f *folder) under(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.files)), func(name string) bool {
		return !strings.HasPrefix(name, dir+"/")
	})
}

// conntrack lists that tool if the folder has it, or needs it: only the kube-proxy of 1.31 runs it.
func (f *folder) conntrack() []string {
	if _, has := f.files["bin/conntrack"]; has || strings.HasPrefix(f.versions.Kubernetes, "v1.31.") {
		return []string{"conntrack"}
	}
	return nil
}

func (f *folder) checkPrograms() {
	required := slices.Concat(inDir("bin", f.versions.components()), nodePrograms(), inDir("bin", f.conntrack()), f.policyFiles(), f.modeFiles())
	var missing []string
	for _, name := range required {
		if _, ok := f.files[name]; !ok && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		f.problemf("missing: %s", strings.Join(missing, ", "))
	}

	neededBy := map[string][]string{}
	for _, name := range slices.Concat(f.under("bin"), f.under("cni")) {
		// An extra file may well be a script.
		if f.inspect(name, slices.Contains(required, name) || name == HelmProgram || name == RegistryProgram || (name == KeepalivedProgram && f.versions.Keepalived != "")) != nil {
			f.inspectNeeds(name, neededBy)
		}
	}
	for _, name := range f.under(extensionsDir) {
		if f.inspect(name, true) != nil {
			f.inspectNeeds(name, neededBy)
		}
	}
	for _, library := range slices.Sorted(maps.Keys(neededBy)) {
		f.problemf("%s is missing; it is needed by %s", library, strings.Join(neededBy[library], ", "))
	}
}

func (f *folder) inspect(name string, mustBeELF bool) *object {
	o, err := readObject(f.files[name])
	if err != nil && (mustBeELF || !errors.Is(err, errNotELF)) {
		f.problems = append(f.problems, fileProblem(name, err))
	}
	f.objects[name] = o
	return o
}

// inspectNeeds reads all that a file loads, directly or not, and notes who
// needs the libraries that are absent.
func (f *folder) inspectNeeds(name string, neededBy map[string][]string) {
	o := f.objects[name]
	needs := inDir("lib", o.libraries)
	if o.loader != "" && !slices.Contains(o.libraries, o.loaderName()) {
		needs = append(needs, "lib/"+o.loaderName())
	}
	for _, library := range needs {
		if _, ok := f.files[library]; !ok {
			neededBy[library] = append(neededBy[library], name)
		} else if _, seen := f.objects[library]; !seen && f.inspect(library, true) != nil {
			f.inspectNeeds(library, neededBy)
		}
	}
}

// checkArchitecture takes the odd ones out to be the mistake.
func (f *folder) checkArchitecture() {
	byArch := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(f.objects)) {
		if o := f.objects[name]; o != nil {
			byArch[o.arch] = append(byArch[o.arch], name)
		}
	}
	usual, odd := "amd64", "arm64"
	if len(byArch[odd]) > len(byArch[usual]) {
		usual, odd = odd, usual
	}
	f.arch = usual
	if len(byArch[odd]) > 0 {
		f.problemf("built for %s, while the rest is for %s: %s", odd, usual, strings.Join(byArch[odd], ", "))
	}
}

// libraries returns the sonames that programs load, directly or not, in order.
func (f *folder) libraries(programs []string) []string {
	found := map[string]bool{}
	for queue := slices.Clone(programs); len(queue) > 0; queue = queue[1:] {
		for _, soname := range f.objects[queue[0]].libraries {
			if !found[soname] {
				found[soname] = true
				queue = append(queue, "lib/"+soname)
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}
