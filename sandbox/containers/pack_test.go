package containers

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"cplt/classify/docker"
	"cplt/policy"
)

// project is a view with /home/u/p granted, in which a script has run.
func project(t *testing.T, script string) (v view, sh func(string)) {
	root := t.TempDir()
	sh = func(script string) {
		cmd := exec.Command("sh", "-ec", "mkdir -p home/u/p home/u/.ssh; cd home/u/p; "+script)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	sh(script)
	return view(root), sh
}

// packed returns the names in a source's archive, or the error.
func packed(v view, source string, sent manifest) string {
	p := &policy.Policy{Dirs: policy.Dirs{Home: "/home/u"}, Files: policy.Files{
		Grants: []policy.Grant{
			{Path: "/home/u/p", Access: policy.Read | policy.Write, Rule: policy.RuleRepository, Dir: true},
		},
		Deny: []policy.Deny{{Pattern: "/home/u/p/**/private"}},
	}}
	var archive bytes.Buffer
	err := (&packer{out: tar.NewWriter(&archive), judge: docker.Judge{Policy: p}, view: v}).pack(
		"/home/u/p/"+source, "0", sent)
	if err != nil {
		return err.Error()
	}
	var names []string
	for in := tar.NewReader(&archive); ; {
		header, err := in.Next()
		if err != nil {
			return strings.Join(names, " ")
		}
		names = append(names, strings.TrimSuffix(header.Name+">"+header.Linkname, ">"))
	}
}

func TestACopyHoldsOnlyWhatTheAgentReads(t *testing.T) {
	v, _ := project(t,
		`mkdir -p d/private; touch ../.ssh/id d/file d/.env d/tls.key d/private/file d/closed; chmod 0 d/closed
		mkfifo d/pipe; ln -s /home/u/.ssh d/keys; ln -s d alias; ln -s loop loop`)
	for source, want := range map[string]string{
		"d":           "0 0/file 0/keys>/home/u/.ssh",
		"alias/file":  "0",
		"absent":      "0",
		"d/keys":      "~/.ssh cannot be mounted",
		"d/keys/../p": "0 0/alias>d",
		"d/.env":      "rule: secret-files",
		"d/private":   "rule: deny.paths",
		"d/pipe":      "not a file or a folder",
		"d/closed":    "not a file or a folder",
		"loop":        "not a file or a folder",
	} {
		if got := packed(v, source, manifest{}); !strings.Contains(got, want) || source == "d" && got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestALinkThatAppearsAfterTheVerdictIsNotFollowed(t *testing.T) {
	v, sh := project(t, `mkdir d; touch d/id ../.ssh/id`)
	resolved := v.resolve("/home/u/p/d/id")
	sh(`rm -r d; ln -s ../.ssh d`)
	if dir, err := v.openParent(resolved); err == nil {
		dir.Close()
		t.Error("the folder was opened through the link")
	}
}

func TestALaterCopyHoldsWhatChanged(t *testing.T) {
	v, sh := project(t, `mkdir -p d/old; touch d/same d/edited d/old/file single`)
	folder, file := manifest{}, manifest{}
	packed(v, "d", folder)
	packed(v, "single", file)
	sh(`echo new >d/new; mv d/new d/edited; mv d/old d/moved; rm single; mkdir single`)
	if got, want := packed(v, "d", folder), "0/edited 0/moved 0/moved/file"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := packed(v, "single", file); !strings.Contains(got, "between a file and a folder") {
		t.Errorf("a file's copy took a folder: %q", got)
	}
}

func TestNamesMustBeSpelledAsOnTheDisk(t *testing.T) {
	v, _ := project(t, `mkdir private`)
	for name, want := range map[string]bool{"private": true, "PRIVATE": false} {
		dir, err := os.Open(string(v) + "/home/u/p")
		if err != nil || lists(dir, name) != want {
			t.Errorf("%s: want %t (%v)", name, want, err)
		}
		dir.Close()
	}
}
