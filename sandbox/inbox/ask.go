package inbox

import (
	"fmt"
	"strconv"

	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
	"cplt/sandbox/live"
)

// request lists what the agent asks for. It changes no rule, and says nothing of the host's files.
func (in *Inbox) request(key, value, why string) string {
	grant, err := live.NewGrant(key, value)
	if err != nil {
		return "0 " + err.Error()
	}
	if known, _ := config.Lookup(grant.Key); known.IsPath() {
		if !config.IsAnchored(grant.Value) {
			return "0 a path must start with / or ~/"
		}
		home := in.rules.Now().Dirs.Home
		grant.Value = display.Tilde(home, config.Absolute(grant.Value, home, "/"))
	}
	if !resolve.IsLive(grant.Key) {
		return fmt.Sprintf("0 %s cannot change in a running session. For the next launch, the operator can run: %s",
			grant.Key, grant.Fix())
	}
	e := live.Request(grant, why)
	if e.Verdict = in.rules.Number(e.Verdict); e.Number == 0 {
		return "0 this session has made too many requests, or this one is too long"
	}
	in.hooks.Record(e)
	if in.hooks.Attended == nil || !in.hooks.Attended() {
		return fmt.Sprint(e.Number, " ", ipc.Unattended)
	}
	return fmt.Sprint(e.Number, " ", ipc.Waiting)
}

func (in *Inbox) answer(number string) string {
	n, _ := strconv.Atoi(number)
	if item, _ := in.rules.Item(n); item.Kind == event.Ask {
		return string(item.Answer)
	}
	return ""
}
