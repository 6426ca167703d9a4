package gh

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

func TestTableCoversTheInstalledGH(t *testing.T) {
	cmd := exec.Command(sandboxtest.Need(t, "gh"), "help", "reference")
	cmd.Env = []string{
		"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GH_TELEMETRY=false", "GH_NO_UPDATE_NOTIFIER=1",
	}
	reference, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	sections := regexp.MustCompile(`\n#{2,} gh `).Split(string(reference), -1)[1:]
	if len(sections) < 100 {
		t.Fatalf("found only %d commands", len(sections))
	}
	path := regexp.MustCompile(`^([a-z][a-z-]* ?)+`)
	aliases := regexp.MustCompile(`(?m)^Aliases\n\n(.*)`)
	option := regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  `)
	for _, section := range sections {
		name := strings.TrimSpace(path.FindString(section))
		c, _, unknown := find(strings.Fields(name))
		if name == "co" {
			continue // An alias in gh's default config.
		} else if unknown != "" || c.path != name {
			t.Errorf("commands.txt lacks gh %s", name)
			continue
		}
		if listed := aliases.FindStringSubmatch(section); listed != nil {
			for alias := range strings.SplitSeq(listed[1], ", ") {
				if found, _, _ := find(strings.Fields(alias)[1:]); found.path != name {
					t.Errorf("commands.txt lacks %s, an alias of gh %s", alias, name)
				}
			}
		}
		if slices.Contains([]string{"group", "free", "unknown"}, c.class) {
			continue
		}
		for _, match := range option.FindAllStringSubmatch(section, -1) {
			// Help shows a quoted word from a switch's description as if it were a value.
			isSwitch := match[3] == "" || strings.HasPrefix(match[3], " --") && match[2] != "--value"
			for _, spelling := range match[1:3] {
				if spelling != "" && (c.switchName(spelling) != "") != isSwitch {
					t.Errorf("commands.txt is wrong on whether gh %s %s takes a value", name, spelling)
				}
			}
		}
	}
}
