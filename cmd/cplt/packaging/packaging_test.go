// Package packaging holds the files and scripts that install cplt.
package packaging

import (
	"os"
	"os/exec"
	"testing"
)

// script runs in an empty folder, with $SOURCE naming the module.
func script(t *testing.T, text string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `SOURCE=$(cd ../../.. && pwd); cd "$0"`+"\n"+text, t.TempDir())
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=auto",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// TestVersionStamp builds the real version.go and Makefile, with a main that does nothing else.
func TestVersionStamp(t *testing.T) {
	got := script(t, `
		mkdir -p clone/cmd/cplt && cd clone
		cp "$SOURCE/Makefile" . && cp "$SOURCE/cmd/cplt/version.go" "$SOURCE/cmd/cplt/.gitattributes" cmd/cplt
		echo 'package main; func main() { printVersion() }' > cmd/cplt/main.go
		go mod init cplt 2>/dev/null
		commit() { git add . && GIT_COMMITTER_DATE=$1 git -c user.name=Test -c user.email=test@example.com commit -qm test; }
		git init -q && commit 2020-01-02T01:04:05+02:00
		hash=$(git rev-parse HEAD | cut -c1-7)
		show() { bin/cplt | sed "s/$hash/HASH/"; }

		go build -o bin/cplt ./cmd/cplt && show
		GOFLAGS=-buildvcs=false make -s build && show

		# An export keeps its own stamp, also when it is unpacked in another repository.
		mkdir ../export && git archive HEAD | tar -xC ../export && cd ../export
		git init -q && commit 2021-01-01T00:00:00Z
		make -s build && show

		cd ../clone && go build -buildvcs=false -o bin/cplt ./cmd/cplt && show`)
	const stamped = "cplt 2020.01.01-230405-HASH\n"
	if want := stamped + stamped + stamped + "cplt 2027.01.01-000000-0000000\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestInstallAndRemove(t *testing.T) {
	got := script(t, `
		go build -C "$SOURCE" -buildvcs=false -o "$PWD/built" ./cmd/cplt
		umask 077
		"$SOURCE/cmd/cplt/packaging/install.sh" ./built "my prefix"
		rm built
		"my prefix/bin/cplt" --version | cut -c1-4
		find "my prefix" -type f -perm -044 -size +0 | LC_ALL=C sort
		"$SOURCE/cmd/cplt/packaging/install.sh" --remove "my prefix"
		find "my prefix" -type f`)
	const want = `cplt
my prefix/bin/cplt
my prefix/share/bash-completion/completions/cplt
my prefix/share/fish/vendor_completions.d/cplt.fish
my prefix/share/man/man1/cplt.1
my prefix/share/zsh/site-functions/_cplt
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
