//go:build stress && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// scaled cuts a count to a tenth under -short.
func scaled(count int) int {
	if testing.Short() {
		return count / 10
	}
	return count
}

// stressWorld has repositories that need all of the housekeeping:
// an index flag, a stub, a private config and a private exclude file.
func stressWorld(t *testing.T) *sandboxtest.World {
	t.Helper()
	w := sandboxtest.New(t)
	races := filepath.Join(filepath.Dir(w.Home), "race")
	w.Env = append(w.Env, "GORACE=atexit_sleep_ms=0 log_path="+races)
	t.Cleanup(func() {
		reports, _ := filepath.Glob(races + ".*")
		for _, path := range reports {
			text, _ := os.ReadFile(path)
			t.Errorf("%s", text)
		}
	})
	w.Sh(t, `for repo in ../B ../A; do
		cd $repo; echo K=1 > .env; git add -f .env; git commit -qm env; echo K=2 > .env; echo K=3 > .env.local
	done`)
	return w
}

// noRace looks in stderr, where the warden and the shims report, since GORACE does not reach them.
func noRace(t *testing.T, stderr string) {
	t.Helper()
	if strings.Contains(stderr, "DATA RACE") {
		t.Error(stderr)
	}
}

// leftovers is a script that prints whatever sessions have left behind or damaged.
const leftovers = `(
exec 2>&1
set +e
cd ~/.local/state/cplt
for log in sessions/*.jsonl; do log=${log##*/}; ls -d {/dev/shm,/var/tmp}/cplt-${log%.jsonl} 2>/dev/null; done
find running run ~/.cache/cplt/tmp -mindepth 1 2>/dev/null
find . ~/.config/cplt -path ./homes -prune -o -path ./sessions -prune -o \( -name '.?*' -o -name 'probe-*' \) -print 2>/dev/null
grep -F "$HOME/" /proc/self/mountinfo
for repo in ~/src/A ~/src/B; do
	cd $repo
	find . -name '*.lock' -o -name commondir -o -name '*.cplt-*'
	git ls-files -v | grep -v ^H
	git fsck --no-dangling 2>&1
	git config remote.origin.url >/dev/null || echo "$repo lost its config"
	test "$(cat .env .env.local)" = "$(printf 'K=2\nK=3')" || echo "$repo lost a secret file"
done
true
)
`

func expectTidy(t *testing.T, w *sandboxtest.World, when string) {
	t.Helper()
	if left := w.Sh(t, leftovers); left != "" {
		t.Fatalf("%s:\n%s", when, left)
	}
}

// residentKiB is the memory of a process that is not its program file.
func residentKiB(t *testing.T, pid int) int {
	t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	number, _, _ := strings.Cut(rest, "kB")
	size, err := strconv.Atoi(strings.TrimSpace(number))
	if err != nil {
		t.Fatal(err)
	}
	return size
}
