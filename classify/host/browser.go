package host

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

// RuleBrowser refuses to open a page.
const RuleBrowser = "sandbox.allow_browser"

const maxAddress = 8 << 10

// Page is an https address that the agent wants the user's browser to open.
type Page struct {
	Target
	URL      string // With nothing in it that a shell or a desktop's launcher reads as more than text.
	Callback uint16 // The port on loopback that a login there will be sent back to, if any.
}

// ParsePage takes only https, since another scheme would start some other program, or show a file.
func ParsePage(address string) (Page, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" || parsed.User != nil || len(address) > maxAddress {
		return Page{}, errors.New("the sandbox opens only plain https addresses, of at most 8 KiB")
	}
	var page Page
	if page.Target, err = ParseURL(parsed.Scheme, parsed.Host); err != nil {
		return Page{}, err
	}
	for _, name := range []string{"redirect_uri", "redirect_url", "callback_url", "callback"} {
		if back, err := url.Parse(parsed.Query().Get(name)); err == nil && back.Port() != "" {
			if t, err := ParseURL(back.Scheme, back.Host); err == nil && t.Loopback() {
				page.Callback = t.Port
			}
		}
	}
	parsed.Scheme, parsed.Host = "", ""
	var rest strings.Builder
	for _, b := range []byte(parsed.String()) {
		if notInLabel(rune(b)) && !strings.ContainsRune(".~:/?#@&=%+,", rune(b)) {
			fmt.Fprintf(&rest, "%%%02X", b)
		} else {
			rest.WriteByte(b)
		}
	}
	page.URL = "https://" + strings.TrimSuffix(page.String(), ":443") + rest.String()
	return page, nil
}

// Browse judges opening a page. Its host must pass as well, since an address can carry data out.
func Browse(p *policy.Policy, page Page, ofHost classify.Verdict) classify.Verdict {
	verdict := classify.Allow("")
	if !p.Allow.Browser {
		verdict = classify.Verdict{
			Decision: classify.Refused, Rule: RuleBrowser, Reason: "The agent may not open the user's browser.",
			Instead: "Show the address, for the operator to open.",
			Fix:     display.SetLocal(RuleBrowser, "true", "--force"),
		}
	}
	verdict = verdict.And(ofHost)
	verdict.Subject = "open " + page.Name + " in the browser"
	return verdict
}
