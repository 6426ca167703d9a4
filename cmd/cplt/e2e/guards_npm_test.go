package e2e

import (
	"strings"
	"testing"

	"cplt/policy"
	"cplt/sandbox/inbox"
	"cplt/sandbox/sandboxtest"
)

// Each script of the project, and of the package ~/dep.tgz, adds its name to ~/ran.
const npmProject = `
touch ~/ran; mkdir ~/package
echo '{"name": "dep", "version": "1.0.0", "scripts": {"postinstall": "echo dep >> ~/ran"}}' > ~/package/package.json
tar -C ~ -czf ~/dep.tgz package
cat > package.json <<END
{"name": "a", "version": "1.0.0", "scripts": {
	"postinstall": "echo own >> ~/ran", "nested": "rm -rf node_modules && $PM install --offline",
	"pretest": "echo pre >> ~/ran", "test": "echo test >> ~/ran", "posttest": "echo post >> ~/ran"}}
END
echo 'dangerouslyAllowAllBuilds: true' > pnpm-workspace.yaml
echo 'ignore-scripts=false' > .npmrc; echo 'ignore-scripts false' > .yarnrc
`

func TestInstallScriptsStayOff(t *testing.T) {
	for _, manager := range []string{"npm", "pnpm", "yarn"} {
		start := func(t *testing.T, allowed bool) *shimmed {
			sandboxtest.Need(t, manager)
			s := newShimmed(t, func(p *policy.Policy, _ *inbox.Hooks) { p.Allow.LifecycleScripts = allowed })
			s.Env = append(s.Env, "PM="+manager, "npm_config_update_notifier=false", "npm_config_audit=false")
			if !allowed {
				s.Env = append(s.Env, "npm_config_ignore_scripts=true")
			}
			s.Sh(t, npmProject)
			return s
		}
		t.Run(manager, func(t *testing.T) {
			s := start(t, false)
			asks := map[string]string{
				"npm": "--no-ignore-scripts --loglevel", "pnpm": "--config.ignore-scripts=false",
			}[manager]
			result := s.want(t, `NPM_CONFIG_IGNORE_SCRIPTS=false $PM add --offline ~/dep.tgz `+
				asks+` >&2; ls node_modules/dep; cat ~/ran`, "package.json")
			if !strings.Contains(result.Stderr, "The install scripts of dep were skipped") {
				t.Errorf("the agent was not told: %s", result.Stderr)
			}
			s.want(t, `$PM run nested >&2; ls node_modules/dep; rm -r node_modules; $PM test >&2; cat ~/ran`,
				"package.json pre test post")
			s.wantOnce(t, "package allowed A "+s.Home+"/dep.tgz")
		})
		t.Run(manager+" allowed", func(t *testing.T) {
			start(t, true).want(t, `$PM add --offline ~/dep.tgz >&2; grep dep ~/ran`, "dep")
		})
	}
}

func TestAScriptCannotInstallPastTheShim(t *testing.T) {
	for _, manager := range []string{"npm", "pnpm"} {
		t.Run(manager, func(t *testing.T) {
			sandboxtest.Need(t, manager)
			s := newShimmed(t, nil)
			s.Env = append(s.Env, "PM="+manager, "npm_config_update_notifier=false",
				"npm_config_audit=false", "npm_config_ignore_scripts=true")
			s.Sh(t, npmProject+`
				npm pkg set scripts.own='$npm_execpath add --offline ~/dep.tgz && $npm_execpath test'
				npm pkg set scripts.predeploy='echo predeploy >> ~/ran' scripts.deploy='echo deploy >> ~/ran'`)
			s.want(t, `$PM run own >&2; ls node_modules/dep; cat ~/ran`, "package.json pre test post")
			s.want(t, `npm pkg set scripts.shell='echo ${BASH:+bash}'; echo script-shell=/bin/bash >> .npmrc; $PM run --silent shell`, "bash")
			if manager == "pnpm" {
				s.want(t, `: > ~/ran; pnpm deploy >&2; cat ~/ran`, "predeploy deploy")
			} else {
				s.want(t, `: > ~/ran; rm -r node_modules; npx --offline -- npm run own >&2; npx --offline -- npm run deploy >&2; cat ~/ran`,
					"pre test post predeploy deploy")
			}
		})
	}
}

func TestNpmShimPassesOnStatusAndSignals(t *testing.T) {
	sandboxtest.Need(t, "npm")
	s := newShimmed(t, nil)
	s.want(t,
		`printf '#!/bin/sh\ntrap "exit 9" TERM; touch ~/up; while :; do sleep 0.05; done' > ~/npm; chmod +x ~/npm; PATH=$BIN:~:$PATH
		npm install x & until test -e ~/up; do sleep 0.02; done; kill $!; wait $! || echo $?`, "9")
	if s.count("package allowed A x") != 0 {
		t.Error("a failed install was logged as adding a package")
	}
}

func TestScriptsBehindOtherCommands(t *testing.T) {
	sandboxtest.Need(t, "yarn")
	s := newShimmed(t, nil)
	s.Env = append(s.Env, "PM=npm", "npm_config_update_notifier=false",
		"npm_config_audit=false", "npm_config_ignore_scripts=true")
	s.Sh(t, npmProject+`
		npm pkg set scripts.prepack='echo prepack >> ~/ran; yarn add -W --offline ~/dep.tgz' workspaces[0]=member private=true
		mkdir member; echo '{"name": "member", "version": "1.0.0", "scripts": {"prepare": "true"}}' > member/package.json
		echo '//npm.pkg.github.com/:_authToken=${NODE_AUTH_TOKEN}' >> .npmrc`)
	s.want(t, `npm install --offline 2>&1 | grep -o 'of this project, member'`, "of this project, member")
	s.want(t, `npx --offline -- npm install --offline --ignore-scripts=false ~/dep.tgz >&2; yarn pack >&2; cat ~/ran`, "prepack")
}
