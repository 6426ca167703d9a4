package docker

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/classify/shell"
	"cplt/policy"
)

func testJudge(isolation policy.Isolation) Judge {
	p := &policy.Policy{
		Dirs: policy.Dirs{Home: "/home/u"}, Allow: policy.Allow{Docker: true},
		Launch: policy.Launch{Isolation: isolation},
		Files: policy.Files{
			Grants: []policy.Grant{
				{Path: "/home/u/p", Access: policy.Read | policy.Write, Rule: policy.RuleRepository, Dir: true},
				{Path: "/home/u/.m2", Access: policy.Read | policy.Write, Rule: policy.RuleCache, Dir: true},
				{Path: "/usr", Access: policy.Read, Rule: policy.RuleSystem, Dir: true},
			},
			Deny: []policy.Deny{{Pattern: "/home/u/p/private", Entry: "private"}},
		},
	}
	return Judge{
		Policy: p, Scratch: "/run/cplt/tmp", Resolve: path.Clean,
		Host: func(t host.Target) classify.Verdict { return host.Name(p, host.Lists{}, t) },
	}
}

func judgeText(method, target, body string) (*Request, classify.Verdict) {
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		return nil, classify.Verdict{}
	}
	r, verdict := Parse(method, parsed, strings.NewReader(body))
	if verdict.Passes() {
		verdict = testJudge(policy.Namespaces).Request(r)
	}
	return r, verdict
}

// forbidden returns the rows of the table as rule, method, path and body.
func forbidden(t testing.TB) (rows [][]string) {
	text, err := os.ReadFile("../../testdata/containers/forbidden.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.NewReplacer("$HOME",
		"/home/u", "$PWD", "/home/u/p").Replace(string(text))) {
		if line = strings.TrimSpace(line); strings.Contains(line, " HOST{") {
			line = strings.Replace(line, "HOST", `POST /containers/create {"Image":"base","HostConfig":`, 1) + "}"
		}
		if line != "" && line[0] != '#' {
			rows = append(rows, strings.SplitN(line+" ", " ", 4))
		}
	}
	return rows
}

func TestForbiddenRequests(t *testing.T) {
	oversized := `{"Image":"base","Env":["A=` + strings.Repeat("a", MaxBody) + `"]}`
	for _, row := range append(forbidden(t), []string{RuleMalformed, "POST", "/containers/create", oversized}) {
		if _, v := judgeText(row[1], row[2], row[3]); v.Passes() || v.Rule != row[0] {
			t.Errorf("%.200s: got %s by %q: %s", strings.Join(row, " "), v.Decision, v.Rule, v.Reason)
		}
	}
}

// The first is shaped as Java's client writes it, and the second as Node's.
var ordinary = [][3]string{
	{"POST", "/v1.32/containers/create?name=db",
		`{"name":"db","authConfig":null,"Hostname":null,"PortSpecs":null,"MacAddress":"",
		"Image":"postgres:17","ExposedPorts":{"5432/tcp":{}},"Labels":{"org.testcontainers":"true"},"Volumes":{},
		"HostConfig":{"Binds":[],"Links":[],"LxcConf":null,"KernelMemory":0,"Privileged":false,"ExtraHosts":[],"DiskQuota":null,
		"PortBindings":{"5432/tcp":[{"HostIp":"","HostPort":""}]},"Tmpfs":{"/var/lib/postgresql/data":"rw"}}}`},
	{"POST", "/containers/c/exec?Cmd=a&Cmd=b&AttachStdout=true", `{"Cmd":["true"],"AttachStdout":true,"id":"c"}`},
	{"POST", "/containers/create", `{"image":"base","hostconfig":{"binds":["/home/u/p/init.sql:/init.sql:ro,z","data:/data"]}}`},
	{"POST", "/containers/create", `{"Image":"base","Labels":{"a":"1","A":"2"},"HostConfig":{"MemorySwappiness":-1,"OomKillDisable":false}}`},
	{"POST", "/networks/create", `{"Name":"n","CheckDuplicate":true,"Driver":"bridge","IPAM":{"Driver":"default","Config":[]}}`},
	{"POST", "/images/create?fromImage=ghcr.io/o/app&tag=sha256:" + strings.Repeat("a", 64), ""},
	{"GET", "/v1.47/images/ghcr.io/o/app:1.0/json", ""},
	{"DELETE", "/containers//db?force=1&v=1&link=0", ""},
	{"POST", "/containers/db/start", "{}"},
	{"POST", "/build?t=a&t=b:1&cachefrom=[]&cgroupparent=&version=1", ""},
}

func TestOrdinaryRequests(t *testing.T) {
	for _, row := range ordinary {
		if _, v := judgeText(row[0], row[1], row[2]); !v.Passes() {
			t.Errorf("%s %s: %s", row[0], row[1], v.Explain())
		}
	}
}

// FuzzRequest holds that the daemon, which reads the encoded request with encoding/json, gets nothing dangerous.
func FuzzRequest(f *testing.F) {
	for _, row := range forbidden(f) {
		f.Add(row[1], row[2], row[3])
	}
	for _, row := range ordinary {
		f.Add(row[0], row[1], row[2])
	}
	f.Fuzz(func(t *testing.T, method, target, body string) {
		r, verdict := judgeText(method, target, body)
		if !verdict.Passes() {
			return
		}
		if sent := r.Path(r.Ref); path.Clean(sent) != sent || strings.ContainsAny(sent, "?#% \r\n") {
			t.Fatalf("the path %q can be read as another", sent)
		}
		if r.Container == nil {
			return
		}
		text, err := json.Marshal(r.Container)
		var got container.CreateRequest
		if err != nil || json.Unmarshal(text, &got) != nil {
			t.Fatalf("%s does not encode: %v", body, err)
		}
		h := got.HostConfig
		if h.Privileged || len(h.CapAdd)+len(h.SecurityOpt)+len(h.Devices)+len(h.Binds) > 0 || h.MaskedPaths != nil ||
			h.NetworkMode == "host" || h.PidMode.IsHost() || h.IpcMode.IsHost() || h.UsernsMode.IsHost() {
			t.Fatalf("%s passed as %s", body, text)
		}
		_, again := Parse("POST", &url.URL{Path: "/containers/create"}, bytes.NewReader(text))
		if !again.Passes() && len(text) <= MaxBody {
			t.Fatalf("%s does not parse again: %s", text, again.Reason)
		}
	})
}

func TestCommandLines(t *testing.T) {
	for line, rule := range map[string]string{
		"docker ps":            "",
		"docker compose up -d": "",
		"docker run --rm -it -v ./src:/src:ro -p 80 base":  "",
		"docker run base sh --privileged":                  "",
		"docker run -e --privileged base":                  "",
		"docker run -v /tmp/x:/x -v /etc/localtime:/l ok":  "",
		"docker build -t app -f Dockerfile .":              "",
		"docker --debug container run -d --privileged ok":  RulePrivilege,
		"docker run --cap-add=NET_ADMIN base":              RulePrivilege,
		"docker run --gpus all base":                       RulePrivilege,
		"docker exec -it --privileged db sh":               RulePrivilege,
		"docker run --net host base":                       RuleNetwork,
		"docker network create -d macvlan n":               RuleNetwork,
		"docker network create n --subnet 192.0.2.0/24":    RuleNetwork,
		"docker run -itv/home/u:/h base":                   RuleMount,
		"docker run -v /home/u/.m2:/root/.m2 base":         RuleMount,
		"docker run --use-api-socket base":                 RuleMount,
		"docker volume create -o device=/ data":            RuleMount,
		"docker run -v /home/u/.ssh:/s base":               policy.RuleClosed,
		"docker run --mount type=bind,src=./.env,dst=/e x": "secret-files",
		"docker run -v ./private/a:/a base":                "deny.paths",
		"docker pull 10.0.0.1/app":                         host.RuleAddress,
		"docker image push app":                            RuleEndpoint,
		"docker system prune":                              RuleEndpoint,
		"podman ps":                                        RuleEndpoint,
		"docker build --network host .":                    RuleBuild,
	} {
		v := testJudge(policy.Namespaces).Line(shell.Command{Argv: strings.Fields(line), Dir: "/home/u/p"})
		if v.Passes() != (rule == "") || rule != "" && v.Rule != rule {
			t.Errorf("%s: got %s by %q, want the rule %q: %s", line, v.Decision, v.Rule, rule, v.Reason)
		}
	}
}

func TestWithoutNamespaces(t *testing.T) {
	j := testJudge(policy.Landlock)
	for path, passes := range map[string]bool{
		"/tmp/x": false, "/etc/npmrc": false, "/usr/share/x": true, "/run/cplt/tmp/x": true,
	} {
		if v := j.Copy(path); v.Passes() != passes {
			t.Errorf("%s: got %s", path, v.Decision)
		}
	}
	if v := j.Publish(5432); v.Rule != host.RuleLocalhost || !j.Publish(0).Passes() {
		t.Errorf("a fixed port needs its grant, and any port none: %+v", v)
	}
}

func TestDockerfiles(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff# syntax=x\r\nfrom base\r\nRUN a \\\r\n  # why\r\n\r\n  b\r\n":           "FROM <base:latest>|RUN a   b",
		"ARG V=1\nARG W\nFROM app:${V} AS a\nFROM x${W}:${U:-2}\nCOPY --from=A /a /a":   "ARG V=1|ARG W|FROM <app:1> AS a|FROM <xy:2>|COPY --from=A /a /a",
		"FROM --platform=$P scratch\nCOPY --from=tools:1 --chown=1 /a /a\nADD a.tar /a": "FROM scratch|COPY --chown=1 --from=<tools:1> /a /a|ADD a.tar /a",
		"FROM base AS a\nCOPY --from=a /a /a\nCOPY --from=0 /a /a":                      "FROM <base:latest> AS a|COPY --from=<a:latest> /a /a|COPY --from=<0:latest> /a /a",
		"FROM base\nADD http://files.test/a /a":                                         "fetch a URL",
		"FROM base\nADD ht\\\ntp://files.test/a /a":                                     "fetch a URL",
		"FROM base\nADD $URL /a":                                                        "fetch a URL",
		"FROM base\nONBUILD ADD http://files.test/a /a":                                 "not let through",
		"FROM base\nRUN --network=host true":                                            "needs BuildKit",
		"FROM base\nRUN <<EOF\nFROM base AS a\nEOF":                                     "needs BuildKit",
		"# escape=`\nFROM base":                                                         "how its lines are read",
		"FROM base\nCOPY --chown=1\u00a0--from=images.test/a /a /a":                     "more than one way",
		"FROM base\nCOPY --fr\"om=images.test/a\" /a /a":                                "not let through",
		"FROM ${X#y}": "not the name of an image",
	} {
		steps, v := Dockerfile(text, map[string]string{"W": "y"})
		var lines []string
		for _, step := range steps {
			if step.Image != nil {
				step = step.Reading("<" + step.Image.Short() + ">")
			}
			lines = append(lines, step.String())
		}
		got := strings.Join(lines, "|")
		if v.Passes() && got != want || !v.Passes() && !strings.Contains(v.Reason, want) {
			t.Errorf("%q: got %q %s, want %q", text, got, v.Reason, want)
		}
	}
}
