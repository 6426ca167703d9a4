//go:build stress && linux

package e2e

import (
	"fmt"
	"testing"
)

// onSmallDisk moves the home to a small disk that only this script sees. "fill N" leaves N pages free there.
const onSmallDisk = `
S() { cplt exec -- "$@"; }
fail() { echo "FAILED with $room pages free: $*"; cat $said; exit 1; }
fill() { cat /dev/zero > ~/ballast 2>/dev/null || true; truncate -s -$((4 * $1))K ~/ballast; }
free() { rm -f ~/ballast ~/src/A/ballast; }
# try runs cplt, which must either work or say that the disk is full.
try() { "$@" > $said 2>&1 || { grep -qiE 'no space|disk' $said || fail "$* did not name the cause"; return 1; }; }
said=$HUB/said
cp -a ~ $HUB/home; mount -t tmpfs -o size=4m small ~; cp -a $HUB/home/. ~; cd ~/src/A
echo ballast >> .git/info/exclude
`

func TestStressFullDisk(t *testing.T) {
	for name, script := range map[string]string{
		"config": `
			cplt config set allow.ports 1; cplt config set --local allow.ports 1; cplt config set --repo deny.env A
			for layer in "allow.ports 10$room" "--local allow.ports 20$room" "--repo deny.env B$room"; do
				before=$(cat .cplt.toml ~/.config/cplt/config.toml ~/.config/cplt/local/*)
				fill $room
				if try cplt config set $layer; then grep -rq ${layer##* } .cplt.toml ~/.config/cplt || fail "$layer was not saved"
				else test "$before" = "$(cat .cplt.toml ~/.config/cplt/config.toml ~/.config/cplt/local/*)" || fail "$layer changed a file"; fi
				free
			done`,
		"trust": `
			printf '[propose.allow]\nports = [%d]\n' $((3000 + room)) > .cplt.toml; git add .cplt.toml; git commit -qm c
			fill $room
			if try cplt trust accept --all; then want=approved; else want='pending|changed'; fi
			free
			cplt trust show --json | tee -a $said | grep -qE "\"state\": \"($want)" || fail "the approval is not $want"`,
		"launch": `
			fill $room
			if try cplt exec --report -- sh -c 'cat .env .env.local; true'; then ! grep -q 'K=[23]' $said || fail "a secret was shown"; fi
			free`,
		"session": `
			cplt exec --report -- bash -c "
				git branch -q --track t$room origin/main
				git init -q nested; git -C nested config core.fsmonitor planted
				cat /dev/zero > ballast; truncate -s -$((4 * room))K ballast
				for n in {1..40}; do git version; done; true" > $said 2>&1 || fail "the agent's status was lost"
			! git -C nested config core.fsmonitor || fail "a plant is armed"
			S true >> $said 2>&1 || true
			free
			S true 2>> $said
			git config branch.t$room.merge || fail "branch tracking was lost"
			rm -rf nested`,
		"state": `
			echo old > ~/.state.json
			cplt --allow-write ~/.state.json exec -- bash -c "
				seq 5000 > ~/.new; cat /dev/zero > ballast; truncate -s -$((4 * room))K ballast; mv ~/.new ~/.state.json" > $said 2>&1 || fail "the agent failed"
			test "$(cat ~/.state.json)" = old || seq 5000 | cmp - ~/.state.json || fail "the agent's state file is damaged"
			free
			S true 2>> $said
			seq 5000 | cmp - ~/.state.json || fail "the agent's state was lost"`,
		"undo": `
			seq 3000 > mine; seq 4000 > gone
			cplt exec --report -- sh -c 'echo theirs > mine; rm gone' 2> $said
			id=$(cplt report --json | sed -n 's/^  "id": "\(.*\)",/\1/p')
			fill $room
			try cplt undo --yes $id || test "$(cat mine)" = theirs || seq 3000 | cmp - mine || fail "undo damaged a file"
			free
			cplt undo --yes $id >> $said 2>&1 || fail "undo cannot be tried again"
			seq 3000 | cmp - mine && seq 4000 | cmp - gone || fail "the work was lost"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := stressWorld(t)
			rooms := "0 1 2 3 4 5 6 7 8 10 12 16"
			if testing.Short() {
				rooms = "0 1 3"
			}
			out, err := w.Command("unshare", "-Urm", "bash", "-ec", fmt.Sprintf(`%s
				for room in %s; do %s
					S true 2>> $said || fail "the next launch failed"
					cplt report --list >> $said 2>&1 || fail "a log is damaged"
					left=$%s
					test -z "$left" || fail "left behind: $left"
				done`, onSmallDisk, rooms, script, leftovers)).CombinedOutput()
			if noRace(t, string(out)); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
