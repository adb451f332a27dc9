package app

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/slipway/slipway/internal/node/install"
	"github.com/slipway/slipway/pkg/infradriver"
)

//go:embed clear.sh
var clearScript string

// batchSize keeps the list of paths in one transfer well within what a command line takes.
const batchSize = 400

// Progress hears how an installation goes.
type Progress interface {
	install.Progress
	Log(text string)
}

// Dir is where an image is unpacked on a node. A newer tag takes the place of an older.
func Dir(imageName string) string {
	repository := imageName[:strings.LastIndex(imageName, ":")]
	return path.Join(install.StateDir, "images", strings.NewReplacer("/", "+", ":", "+").Replace(repository))
}

// Install unpacks the bundle on a node and runs its commands in order, until one fails.
func (b *Bundle) Install(ctx context.Context, node infradriver.Node, progress Progress) (err error) {
	dir := Dir(b.Name)
	progress.Step("unpack " + b.Name)
	if err := node.Run(ctx, infradriver.Script("clear-folder", clearScript, dir)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.removePrivate(ctx, node, dir)) }()
	var files []infradriver.File
	for _, file := range b.Files {
		files = append(files, infradriver.File{Path: path.Join(dir, file.Path), Mode: file.Mode, Size: file.Size, SHA256: file.SHA256, Open: file.Open})
	}
	for batch := range slices.Chunk(install.Metered(b.Name, files, progress), batchSize) {
		if err := node.WriteFiles(ctx, batch...); err != nil {
			return err
		}
	}
	for _, command := range b.Commands {
		shown := b.Env.masker().Text(command)
		progress.Step("run " + shown)
		if err := Run(ctx, node, dir, expand(command, b.Env.all()), b.Env, progress.Log); err != nil {
			return fmt.Errorf("image %s: `%s` %w", b.Name, shown, err)
		}
	}
	return nil
}

func (b *Bundle) removePrivate(ctx context.Context, node infradriver.Node, dir string) error {
	if len(b.Private) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	argv := []string{"rm", "-f", "--"}
	for _, file := range b.Private {
		argv = append(argv, path.Join(dir, file))
	}
	return node.Run(ctx, infradriver.Command{Argv: argv})
}

// PatchMark is the file on a node with the fingerprint of a patch's last run, if that ended well.
func PatchMark(image string) string { return Dir(image) + ".ran" }
