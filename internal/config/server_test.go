package config

import (
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

func TestStanding(t *testing.T) {
	s := &Server{Allow: []string{"read_*", "a?[b]", "x"}, Ask: []string{"read_s*", "x", "*_p_q"}, Deny: []string{"*secret*", "read_db_drop", "read_x_*"}, Prompts: []string{"p*"}}
	for tool, want := range map[string]Standing{
		"read_": Allowed, "read_a/b\nc": Allowed, "a?[b]": Allowed, "x": Asked, "read_some": Asked,
		"read_p.q": Asked, "read_p-q": Allowed, "a.p.q": Unlisted,
		"read_db.drop": Denied, "read_db/drop": Denied, "read_x.y": Denied, "read_db-drop": Allowed, "read_db.list": Allowed,
		"read_secret": Denied, "read_\nsecret\n": Denied, "Read_file": Unlisted, "aab": Unlisted, "xx": Unlisted, "": Unlisted,
	} {
		if got := s.Standing(tool); got != want {
			t.Errorf("Standing(%q) = %s, want %s", tool, got, want)
		}
		if got := s.Lists().Standing(tool); got != want {
			t.Errorf("Lists().Standing(%q) = %s, want %s", tool, got, want)
		}
	}
	lists := s.Lists()
	equal(t, []bool{lists.Names("a?[b]"), lists.Names("read_a"), lists.Names("read_*")}, []bool{true, false, false})
	equal(t, testing.AllocsPerRun(10, func() { lists.Standing("read_file") }), 0)
	equal(t, []bool{s.ListsPrompt("p1"), s.ListsPrompt("read_x"), s.ListsResource("read_x")}, []bool{true, false, false})
}

func BenchmarkStanding(b *testing.B) {
	s := &Server{Allow: []string{"list_*", "read_*"}, Ask: []string{"write_file"}, Deny: []string{"*media*"}}
	for b.Loop() {
		s.Standing("read_text_file")
	}
}

func TestListsResource(t *testing.T) {
	for pattern, c := range map[string]struct{ honest, escaping []string }{
		"file:///docs/*": {
			[]string{"file:///docs/", "file:///docs/a%20b", "file:///docs/100%", "file:///docs/a/../b", "file:///docs/a?x=1#y", "file:///docs/a%2Fb", "file:///docs/{+path}"},
			[]string{"file:///docs/../etc/passwd", "file:///docs/%2e%2e/etc", "file:///docs/..%2fetc", "file:///docs/../DOCS/a", "file:///docs/a%2Fb/../../etc", "file:///docs/a?/../../etc", "file:///docs/..?x"},
		},
		"file:///docs/*.md": {
			[]string{"file:///docs/a/b.md", "file:///docs/{name}.md"},
			[]string{"file:///docs/key.pem#.md", "file:///docs/key.pem?.md", "file:///docs/key.pem%23.md", "file:///docs/key.pem%00.md"},
		},
		"file:///*/public/*":   {[]string{"file:///a/public/b"}, []string{"file:///secret?/public/b"}},
		"file:///my%20docs/*":  {[]string{"file:///my%20docs/a"}, nil},
		"file:///C%23.md":      {[]string{"file:///C%23.md"}, nil},
		"schema://*":           {[]string{"schema://Users"}, []string{"schema://public/../private"}},
		"schema://*Table":      {[]string{"schema://db/MyTable"}, nil},
		"docs:public/*":        {[]string{"docs:public/a"}, []string{"docs:public/../private"}},
		"test://t/*/data":      {[]string{"test://t/{id}/data", "test://t/1/data"}, []string{"test://t/1/secret#/data"}},
		"x://a*":               {[]string{"x://a{?q}", "x://a?q=1"}, nil},
		"x://a{?q}":            {[]string{"x://a{?q}"}, nil},
		"x://read?path=docs/*": {[]string{"x://read?path=docs/a"}, []string{"x://read?path=docs/../key"}},
		"https://*.example.com/*": {
			[]string{"https://a.example.com/x", "https://a.b.example.com/x/@y?z", "https://{site}.example.com/{+path}"},
			[]string{
				"https://other.test/.example.com/x", "https://other.test%2f.example.com/x", `https://other.test\.example.com/x`,
				"https://other.test#.example.com/x", `https://a.example.com\@other.test/.example.com/x`,
			},
		},
		"https://*.example.com":   {[]string{"https://a.example.com"}, []string{"https://other.test/.example.com"}},
		"https://example.com:*/*": {[]string{"https://example.com:8443/x"}, []string{"https://example.com:x@other.test/x"}},
		"*://example.com/*":       {[]string{"https://example.com/x"}, []string{"https://other.test/://example.com/x"}},
		"s3://*-public/*":         {[]string{"s3://a-public/x"}, []string{"s3://private/a-public/x"}},
		"db://*@main/*":           {[]string{"db://me@main/t"}, []string{"db://other/@main/t"}},
		"repo://*/readme":         {[]string{"repo://org/name/readme"}, nil},
		"docs://*.md":             {[]string{"docs://guide/a.md"}, nil},
		"*":                       {[]string{"x://a/../..", " odd\n"}, nil},
	} {
		s := &Server{Resources: []string{pattern}}
		for _, uri := range c.honest {
			if !s.ListsResource(uri) {
				t.Errorf("%q does not list %q", pattern, uri)
			}
		}
		for _, uri := range c.escaping {
			if !wildcard.Match(pattern, uri) || s.ListsResource(uri) {
				t.Errorf("%q should match %q as written, and not list it", pattern, uri)
			}
		}
	}
	s := &Server{Resources: []string{"file:///a/*", "file:///b/*"}}
	equal(t, []bool{s.ListsResource("file:///b/x"), s.ListsResource("file:///a/../b/x"), s.ListsResource("file:///c/../b/x")}, []bool{true, false, false})
}

func TestMostSpecificSettingWins(t *testing.T) {
	s := parse(t, oneFS+`    labels: private
    tools:
      get_*: {labels: [untrusted]}
      "*": {labels: [egress], validate: false}
      get_a: {validate: true}
      get_b: {labels: []}
`).Servers[0]
	equal(t, s.Tool(""), ToolSettings{Labels: []string{"private"}, Validate: true})
	equal(t, s.Tool("put"), ToolSettings{Labels: []string{"egress"}, Validate: false})
	equal(t, s.Tool("get_a"), ToolSettings{Labels: []string{"untrusted"}, Validate: true})
	equal(t, s.Tool("get_b"), ToolSettings{Labels: []string{}, Validate: false})
	equal(t, s.Standing("get_a"), Unlisted)
	equal(t, parse(t, oneFS+"    validate: false").Servers[0].Tool("x"), ToolSettings{})
}

func TestAsksKnowsAClientsSpelling(t *testing.T) {
	lists := (&Server{Ask: []string{"repo_delete"}, Deny: []string{"repo*"}}).Lists()
	equal(t, []bool{lists.Asks("repo_delete"), lists.Asks("repo.delete"), lists.Asks("repo.read")}, []bool{true, true, false})
}
