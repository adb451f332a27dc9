package install

import (
	"slices"
	"testing"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/image/base"
)

func TestHostsPassOnNothingOfTheUsers(t *testing.T) {
	master, _ := specs(t)
	large := func(path string) image.File { return image.NewFile(path, 0o755, make([]byte, largeFile)) }
	patched := large(base.HelmProgram)
	patched.Overlaid = true
	master.Base.Files = append(master.Base.Files, large("bin/added-to-the-base"), large("statics/keys"), patched)
	master.Base.SystemImages[0].File.Overlaid = true

	plan, err := NewPlan(master, &newNode(t, master).machine)
	check(t, err)
	if want := []string{programDir + "/kubelet"}; !slices.Equal(plan.stock, want) {
		t.Errorf("files: got %q, want %q", plan.stock, want)
	}
	if got, want := plan.spreadImages(), master.Base.SystemImages[1:]; !slices.EqualFunc(got, want, func(a, b base.SystemImage) bool { return a.Ref == b.Ref }) {
		t.Errorf("images: got %v, want %v", got, want)
	}
}
