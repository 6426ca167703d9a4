package defaults

import (
	"context"
	"os/exec"
	"testing"
	"time"
)

func TestIndexingEndsThoughCodexExitsBeforeItIsAsked(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const slowEcho = `echo() { sleep 0.1; command echo "$@"; }` + "\n"
	script := exec.CommandContext(ctx, "/bin/sh", "-c", slowEcho+codexIndex, "sh", "", "", "false")
	script.Env = []string{"PATH=/usr/bin:/bin", "TMPDIR=" + t.TempDir()}
	if err := script.Run(); err != nil {
		t.Fatal(err)
	}
}
