package broker

import (
	"encoding/json"
	"io"
	"net/http"

	"cplt/classify"
	"cplt/classify/api"
	"cplt/classify/host"
	"cplt/policy"
)

// genericCopilot is where a client goes that has not asked which host its account has.
const genericCopilot = "api." + copilotDomain

// copilot serves inference and GitHub's MCP server.
func (x *exchange) copilot() {
	if path := api.ReadOnlyMCP(x.rules.Now().Guards.GH, x.r.URL.EscapedPath()); path != x.r.URL.EscapedPath() {
		x.r.URL.Path, x.r.URL.RawPath = path, ""
	}
	request, ok := x.describe(x.r.URL.EscapedPath())
	judge := func(p *policy.Policy) classify.Verdict { return api.Copilot(p.Guards.GH, request) }
	if !ok || !x.judged(x.rules.Judge(judge), "", false) {
		return
	}
	x.authorize(forAPI)
	if x.target.Name == genericCopilot && x.swapped != nil {
		x.target = x.accountsHost()
		x.r.URL.Host = x.target.String()
	}
	x.forward(nil)
}

// accountsHost returns the host of the account's plan. A company's network often allows no other.
func (x *exchange) accountsHost() host.Target {
	login := x.r.Header.Get("Authorization")
	if known, ok := x.plans.Load(login); ok {
		return known.(host.Target)
	}
	response, err := x.ask(http.MethodGet, "https://api."+x.site.forge+"/copilot_internal/user", nil)
	if err != nil {
		return x.target
	}
	defer response.Body.Close()
	var account struct{ Endpoints struct{ API string } }
	// An account without one keeps the generic host.
	_ = json.NewDecoder(io.LimitReader(response.Body, api.MaxBody)).Decode(&account)
	target, ok := host.OfRemote(account.Endpoints.API)
	if !ok || !isCopilot(target) {
		target = x.target
	}
	if response.StatusCode < http.StatusInternalServerError {
		x.plans.Store(login, target)
	}
	return target
}
