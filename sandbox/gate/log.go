package gate

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/report/event"
)

// logger sends each outcome to the session's log, proxy.log_file and, by proxy.log_level, the terminal.
type logger struct {
	record event.Recorder
	file   *os.File
	level  string
}

func openLog(n policy.Net, record event.Recorder) (*logger, error) {
	l := &logger{record: record, level: n.LogLevel}
	if n.LogFile == "" {
		return l, nil
	}
	var err error
	// The file may lie where an earlier session could leave a symlink or a FIFO.
	l.file, err = os.OpenFile(n.LogFile,
		os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, fmt.Errorf("proxy.log_file: %w: name a plain file in a folder that exists", err)
	}
	return l, nil
}

func (l *logger) close() {
	if l.file != nil {
		l.file.Close()
	}
}

// Failed logs that a request of the interceptor's did not reach t.
func (g *Gate) Failed(method string, t host.Target, err error) { g.log.outcome(method, t, err) }

func (l *logger) outcome(method string, t host.Target, err error) {
	e := event.Event{Kind: event.Connection, Verdict: classify.Allow(t.String())}
	status, shown := "CONNECTED", l.level == "all"
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		e.Verdict = refusal.Verdict
		status = blockedStatus(refusal.Verdict, t)
		shown = shown || l.level == "blocked"
	} else if err != nil {
		e.Failure, shown = err.Error(), shown || l.level == "blocked" || l.level == "error"
		status = "CONNECT-FAIL:" + display.Text(e.Failure)
		if isDNSFailure(err) {
			status = "DNS-FAIL"
		}
	}
	l.record(e)
	if l.file != nil {
		fmt.Fprintln(l.file, time.Now().UTC().Format(time.RFC3339), method, t, status)
	}
	if shown {
		// The terminal may be in raw mode, which needs the carriage return.
		fmt.Fprintf(os.Stderr, "[cplt] %s %s %s\r\n", method, t, status)
	}
}

func blockedStatus(v classify.Verdict, t host.Target) string {
	switch v.Rule {
	case host.RulePort, host.RuleLocalhost:
		return "BLOCKED-PORT"
	case host.RuleAllowlist:
		return "BLOCKED-ALLOWLIST"
	case host.RuleAddress:
		return "BLOCKED-PRIVATE"
	case host.RulePrivate:
		if strings.HasSuffix(t.Name, ".local") {
			return "BLOCKED-PRIVATE"
		}
		return "BLOCKED-PRIVATE-RESOLVED"
	}
	return "BLOCKED"
}

func isDNSFailure(err error) bool {
	_, ok := errors.AsType[*net.DNSError](err)
	return ok
}
