package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

func TestCheckPathAgreesWithARealRun(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	paths := []string{
		"tool", ".env", ".env.example", "kept.pem", "sub/new.pem",
		"node_modules/x/a.pem", "secrets/x", ".git/hooks/tool", "to-env", "to-other",
		"~/other/tool", "~/link", "~/readable/tool", "~/readable/.env",
		"~/readable/ca.pem", "~/writable/tool", "~/.ssh/id", "~/.cache/x/tool",
		"~/.cache/huggingface/token", "~/.local/bin/tool", "../B/tool",
	}
	w.Sh(t, `for f in `+strings.Join(paths, " ")+
		`; do mkdir -p $(dirname $f); printf '#!/bin/sh\n# %s\n' $f > $f; chmod +x $f; done
		git add kept.pem; git commit -qm kept; ln -sf .env to-env; ln -sf ~/other/tool to-other; ln -sf $PWD/tool ~/link
		cplt config set allow.read ~/readable; cplt config set allow.write ~/writable; cplt config set deny.paths $PWD/secrets`)
	s := w.Start(t)
	for _, path := range paths {
		for flag, attempt := range map[string]string{
			"": "cat %s", "--write": "test -s %s && : >> %[1]s", "--exec": `"$(realpath -s %s)"`,
		} {
			want := s.Try(fmt.Sprintf(attempt, path)).Code == 0
			ask := "cplt check path " + flag + " " + path
			for side, answer := range map[string]string{"outside": w.Sh(t, ask), "inside": s.Sh(ask)} {
				if strings.Contains(answer, "ALLOWED") != want {
					t.Errorf("%s, %s: the real run gave %t, but:\n%s", ask, side, want, answer)
				}
			}
		}
	}
}

// checkReport has the fields of cplt check --json that launchers read.
type checkReport struct {
	Battery     bool `json:"battery"`
	Enforcing   bool `json:"enforcing"`
	Verified    int  `json:"verified"`
	OverBlocked int  `json:"over_blocked"`
}

func TestTheBatteryGivesLaunchersTheirJSON(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `mkdir ~/.ssh; echo made-up | tee ~/.ssh/id > .env`)
	battery := func(flags string) (report checkReport) {
		if err := json.Unmarshal([]byte(w.Try(t, "cplt "+flags+" check --json").Stdout), &report); err != nil {
			t.Fatal(err)
		}
		return report
	}
	if r := battery(""); !r.Battery || !r.Enforcing || r.Verified < 8 || r.OverBlocked != 0 {
		t.Errorf("with defaults: %+v", r)
	}
	w.Sh(t, `echo githubcopilot.com > ~/blocked`)
	if r := battery("--blocked-domains ~/blocked"); !r.Enforcing || r.OverBlocked != 1 {
		t.Errorf("with the agent's host blocked: %+v", r)
	}
	if w.Try(t, "cplt report").Code == 0 {
		t.Error("a probe was taken for a session")
	}
}
