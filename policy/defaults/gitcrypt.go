package defaults

import (
	"bytes"
	"os"

	"cplt/policy"
	"cplt/policy/repo"
)

// LocksGitCrypt reports whether a git folder has keys of git-crypt's, which the session goes without.
func LocksGitCrypt(p *policy.Policy, gitDir string) bool {
	if p.Allow.EnvFiles || !p.Can().DenyReads {
		return false
	}
	keys, _ := os.ReadDir(gitDir + "/git-crypt/keys")
	return len(keys) > 0
}

// GitCryptFilters returns the names of the filters that a checkout's keys serve.
func GitCryptFilters(gitDir string) (names []string) {
	keys, _ := os.ReadDir(gitDir + "/git-crypt/keys")
	for _, key := range keys {
		if key.Name() == "default" {
			names = append(names, "git-crypt")
		} else {
			names = append(names, "git-crypt-"+key.Name())
		}
	}
	return names
}

// GitCryptMark starts every file that git-crypt has encrypted.
const GitCryptMark = "\x00GITCRYPT\x00"

const withheldLine = "# git-crypt encrypts this file, and cplt withholds it."

// GitCryptFiller returns what stands in for the plain text of an encrypted blob, and any other blob as it is.
// It is as long as the plain text, since git takes a file of another size for changed, whatever its filter says.
func GitCryptFiller(blob []byte) []byte {
	const nonce = 12
	size := len(blob) - len(GitCryptMark) - nonce
	if size < 0 || !bytes.HasPrefix(blob, []byte(GitCryptMark)) {
		return blob
	}
	return bytes.Repeat([]byte(withheldLine+"\n"), size/len(withheldLine)+1)[:size]
}

// cleanWithoutKey gives the index's blob for the filler, and passes what is encrypted already
// or is in the index. It fails on the rest, which would otherwise be committed as plain text.
const cleanWithoutKey = `t=$(mktemp) && trap 'rm -f "$t"' EXIT && cat > "$t" || exit
blob=$(git rev-parse -q --verify :%f)
if [ "$(head -c 10 "$t" | tr -d '\000')" = GITCRYPT ] || [ "$(git hash-object --no-filters "$t")" = "$blob" ]
then cat "$t"
elif [ "$blob" ] && yes '` + withheldLine + `' 2> /dev/null | head -c $(($(wc -c < "$t"))) 2> /dev/null | cmp -s - "$t"
then git cat-file blob "$blob"
else echo "cplt:" %f "must be encrypted, and git-crypt's key is outside the sandbox: add it there" >&2; exit 1
fi`

// smudgeWithoutKey leaves a file encrypted, unless it was empty. Git rewrites those at every reset.
const smudgeWithoutKey = `t=$(mktemp) && trap 'rm -f "$t"' EXIT && cat > "$t" || exit
[ $(($(wc -c < "$t"))) = 22 ] && [ "$(head -c 10 "$t" | tr -d '\000')" = GITCRYPT ] || cat "$t"`

// withGitCryptLocked has git treat the files of git-crypt as in a locked checkout.
func withGitCryptLocked(p *policy.Policy, env []string) []string {
	for _, r := range p.Repos {
		if !LocksGitCrypt(p, r.GitDir) {
			continue
		}
		for _, name := range GitCryptFilters(r.GitDir) {
			for _, e := range []repo.Entry{
				{Key: "filter." + name + ".clean", Value: cleanWithoutKey},
				{Key: "filter." + name + ".smudge", Value: smudgeWithoutKey},
				{Key: "diff." + name + ".textconv", Value: "cat"},
			} {
				env = WithGitConfig(env, e.Key, e.Value)
			}
		}
	}
	return env
}
