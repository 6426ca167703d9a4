package channel

import (
	"os"
	"slices"
	"testing"
)

func TestAgreesWithPackageOS(t *testing.T) {
	dir, _ := os.Getwd()
	exe, _ := os.Executable()
	if !slices.Equal(Args(), os.Args) || !SameFile(Cwd(), dir) || !SameFile(ExecPath(), exe) {
		t.Errorf("got %q in %s from %s", Args(), Cwd(), ExecPath())
	}
}
