package files

import (
	"path"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

// IsToolState reports whether a path, relative to a session's home, is named like something that a tool keeps there.
func IsToolState(name string) bool {
	return name[0] == '.' && path.Dir(name) != "." && !IsCommonDotfile(name) && !LooksLikeSettings(name)
}

func allowedBy(p *policy.Policy, grant policy.Grant, target string) classify.Verdict {
	reason := "It lies in " + display.Tilde(p.Dirs.Home, grant.Path) + "."
	if grant.OneWay {
		reason += " That cache shows through one way: what is written there stays in the sandbox's own home."
	} else if grant.Concealed {
		reason = "It is shown with stand-ins for its credentials."
	}
	return classify.Verdict{
		Decision: classify.Allowed, Subject: display.Tilde(p.Dirs.Home, target),
		Rule: grant.Rule, Element: grant.Path, Reason: reason,
	}
}
