package main

import (
	"strings"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/repo"
)

// keysSummary lists the user's own credential rows.
func keysSummary(p *policy.Policy) (items []string) {
	for _, row := range p.Credentials {
		if row.Line > 0 {
			hosts := strings.ReplaceAll(strings.Join(row.URLs, " and "), "https://", "")
			items = append(items, display.Text(row.Name+" for "+hosts))
		}
	}
	return items
}

// signingSummary warns a user who signs outside.
func signingSummary(p *policy.Policy) string {
	config, _ := repo.Open(p.LaunchCheckout()).Config() // git reports a broken config itself.
	return when(config.IsTrue("commit.gpgsign") && !p.Allow.GPGSigning,
		"commits will be unsigned (see sandbox.allow_gpg_signing)")
}
