package push

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/policy/repo"
)

var oldID, newID = strings.Repeat("1", 40), strings.Repeat("2", 40)

func pkt(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

func TestReadRefusesWhatGitWouldNotSend(t *testing.T) {
	command := oldID + " " + newID + " refs/heads/"
	for _, push := range []string{
		"", "zzzz", "0001", "0004", pkt(command + "x"), pkt("push-cert\x00") + "0000",
		pkt(command+"x/../main") + "0000", pkt(command+"x y") + "0000",
		pkt(command+"x\n"+command+"main") + "0000", pkt(command+"x") + pkt(command+"y\x00push-options") + "0000",
		strings.Repeat(pkt(command+"x"), 1e5) + "0000",
	} {
		if request, err := Read(strings.NewReader(push)); err == nil {
			t.Errorf("%.120q was read as %d updates", push, len(request.Updates))
		}
	}
}

func TestAForgedCommitProvesNothing(t *testing.T) {
	root := t.TempDir()
	checkout := policy.Checkout{Root: root, GitDir: root + "/.git", CommonDir: root + "/.git"}
	commit := "tree " + newID + "\nparent " + oldID + "\n\nmessage\n"
	var object bytes.Buffer
	deflate := zlib.NewWriter(&object)
	fmt.Fprintf(deflate, "commit %d\x00%s", len(commit), commit)
	deflate.Close()
	trueID := commitID([]byte(commit), 40)
	for path, content := range map[string]string{
		"HEAD": "ref: refs/heads/main\n", "refs/keep": "", "objects/22/" + newID[2:]: object.String(),
		"objects/" + trueID[:2] + "/" + trueID[2:]: object.String(),
	} {
		path = filepath.Join(checkout.GitDir, path)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	if out, err := repo.Open(checkout).Run("cat-file", "commit", newID); string(out) != commit {
		t.Fatalf("git itself should be fooled: %v", err)
	}
	request, _ := Read(strings.NewReader("0000"))
	history := request.History(checkout, noServer)
	defer history.Close()
	if history.Descends(newID, oldID) || !history.Descends(trueID, oldID) {
		t.Error("only the commit that hashes to its id should count")
	}
}

func noServer([]byte, func(io.Reader)) {}

func FuzzAPushIsSentOnUnchanged(f *testing.F) {
	f.Add(pkt(oldID+" "+newID+" refs/heads/x\x00 side-band-64k") +
		"0000PACK\x00\x00\x00\x02\x00\x00\x00\x02\x11x\x9cK\x04\x00\x00b\x00b\x61\x0ax\x9cK\x04\x00\x00b\x00b")
	f.Fuzz(func(t *testing.T, push string) {
		patch([]byte(push), []byte(push))
		request, err := Read(strings.NewReader(push))
		if err != nil {
			return
		}
		for _, update := range request.Updates {
			request.History(policy.Checkout{}, noServer).Descends(update.New, update.Old)
		}
		if whole, _ := io.ReadAll(request.Whole()); string(whole) != push {
			t.Errorf("%q became %q", push, whole)
		}
	})
}
