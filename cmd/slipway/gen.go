package main

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/operator/home"
	"github.com/slipway/slipway/internal/state/clusterfiles"
	"github.com/slipway/slipway/pkg/clusterfile"
)

type genFlags struct {
	target
	masters, nodes string
	images         []string
}

// generated is the result of gen.
type generated struct {
	Clusterfile string   `json:"clusterfile"`
	Notices     []string `json:"notices"`
}

func (a *app) genCommand() *cobra.Command {
	var flags genFlags
	cmd := &cobra.Command{
		Use:   "gen [IMAGE...]",
		Short: "Write a Clusterfile, from flags or one of sealos or sealer",
		Long: `Gen prints a commented Clusterfile. With no flags it describes one master in a container.
With -f it converts a file of sealos or sealer, and lists what differs. It opens no connection.`,
		Example: "  slipway gen --masters 1 --nodes 2 > Clusterfile\n" +
			"  slipway gen " + clusterfile.DefaultImage + " example/shop:1.0 --masters 192.0.2.10-192.0.2.12 --ssh-user ops\n" +
			"  slipway gen -f Clusterfile.sealos > Clusterfile",
		ValidArgsFunction: storedImages().one,
		RunE:              func(_ *cobra.Command, images []string) error { return a.gen(flags, images) },
	}
	flags.addFlags(cmd)
	set := cmd.Flags()
	set.Var(hostsFlag{&flags.masters}, "masters", "the masters, as a `count` of containers or a list of addresses (default 1)")
	set.Var(hostsFlag{&flags.nodes}, "nodes", "the workers, as a `count` of containers or a list of addresses")
	set.StringArrayVar(&flags.images, "image", nil, "an `image`, the base first "+baseDefaults)
	for _, flag := range []string{"masters", "nodes", "image"} {
		cmd.MarkFlagsMutuallyExclusive("file", flag)
	}
	return cmd
}

func (f *genFlags) clusterfile(a *app, images []string) (*clusterfile.Clusterfile, error) {
	if f.file != "" && len(images) > 0 {
		return nil, invalid(errors.New("give either images or -f; the file names its own images"))
	}
	if f.file != "" {
		return f.load(a)
	}
	file, err := clusterfile.FromFlags(f.name, slices.Concat(f.images, images), cmp.Or(f.masters, "1"), f.nodes)
	if err != nil {
		return nil, invalid(err)
	}
	return f.withLogin(file), nil
}

var kubernetesImage = regexp.MustCompile(`(^|/)(oci-)?kubernetes(-(docker|crio|containerd))?(-amd64|-arm64)?([:@]|$)`)

// isBase goes by the name, or by the store for a base that its maker named otherwise.
func isBase(name string) bool {
	if kubernetesImage.MatchString(name) {
		return true
	}
	store, err := image.Open(home.Find("").Images())
	if err != nil {
		return false
	}
	summary, err := store.Stat(name)
	return err == nil && summary.Type == image.TypeBase
}

func (a *app) gen(flags genFlags, images []string) error {
	named := slices.Concat(flags.images, images)
	file, err := flags.clusterfile(a, images)
	if err != nil {
		return err
	}
	lacksBase := flags.file == "" && !slices.ContainsFunc(named, isBase)
	if lacksBase {
		name, err := baseFor(file.Metadata.Name)
		if err != nil {
			return err
		}
		file = clusterfiles.WithBase(file, name)
	}
	text, err := file.Commented()
	if err != nil {
		return err
	}
	// The --ssh flags are applied after validation, and could make a file that does not load.
	if _, err := clusterfile.Load(bytes.NewReader(text), clusterfile.LoadOptions{Filename: "the new Clusterfile"}); err != nil {
		return invalid(err)
	}
	notices := a.showNotices(file)
	if lacksBase && len(named) > 0 {
		notice := "no image is known to be a base, so " + file.Spec.Image[0] + " was put first; remove it if one is"
		a.tell("notice: %s", notice)
		notices = append(notices, notice)
	}
	if file.HasPasswords() {
		a.tell("warning: the new file holds the passwords of the old one; keep it private, or use passwdEnv or passwdFile")
	}
	if a.output == "json" {
		return writeJSON(a.stdout, generated{string(text), notices})
	}
	// Not through show, whose table would change the tabs in a Config's data.
	_, err = a.stdout.Write(text)
	return err
}
