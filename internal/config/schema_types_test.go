package config_test

// These types have the shape of the file, where [config.Config] has that of its settled meaning.
// config/mantlet.schema.json is generated from them, and the tests beside this file hold them to the loader.
// A description that starts with "Required." makes its key so.

type (
	choice    string // one of some words, which the loader is asked for
	dialect   string
	duration  string
	retention string
	size      string
	version   int

	// Each of these stands for a definition below, or for a shorter way to write it.
	serverKey  struct{}
	serversKey struct{}
	toolKey    struct{}
	hostsKey   struct{}
	sqlKey     struct{}
	inspectKey struct{}
	lockKey    struct{}
	verifyKey  struct{}
	partKey    struct{}
	argKey     struct{}
)

type file struct {
	Version   version              `json:"version" jsonschema:"Required. Always 1."`
	Servers   map[string]serverKey `json:"servers" jsonschema:"The MCP servers that Mantlet wraps, by name."`
	Mode      choice               `json:"mode" jsonschema:"observe only logs what the lists and your rules would refuse. Default: enforce."`
	Policy    []string             `json:"policy" jsonschema:"Files or folders of your own Rego rules."`
	Workspace []string             `json:"workspace" jsonschema:"The folders that the agent works in. Default: the git checkout that Mantlet starts in."`
	Projects  map[string]struct {
		Servers   serversKey `json:"servers" jsonschema:"The names of top-level servers that exist only here, or servers of its own."`
		Workspace []string   `json:"workspace" jsonschema:"The folders to work in, relative to the current checkout."`
	} `json:"projects" jsonschema:"Settings that apply only in one folder, by its path."`
	Paths struct {
		Protect []string `json:"protect" jsonschema:"Patterns of files to protect, besides the built-in ones."`
		Except  []string `json:"except" jsonschema:"Patterns of files not to protect."`
		Read    []string `json:"read" jsonschema:"What may be read outside the workspace."`
		Write   []string `json:"write" jsonschema:"What may be written outside the workspace."`
	} `json:"paths" jsonschema:"Which files a call may touch."`
	Hosts hostsKey `json:"hosts" jsonschema:"Which hosts a URL may name."`
	Scan  struct {
		Except []struct {
			Path   string `json:"path" jsonschema:"Required. A pattern for the link or manifest."`
			Target string `json:"target" jsonschema:"Required. A pattern for where it leads."`
			Reason string `json:"reason" jsonschema:"Required. Why that is safe."`
		} `json:"except" jsonschema:"Findings to ignore."`
	} `json:"scan" jsonschema:"Settings of mantlet scan."`
	Triage   choice `json:"triage" jsonschema:"required refuses calls until a person has accepted the workspace's links. Default: off."`
	Approval struct {
		Timeout duration `json:"timeout" jsonschema:"How long a call waits for an answer. Default: 120s."`
		Via     choice   `json:"via" jsonschema:"Where to ask. Default: auto, which is the client's form or else the terminal."`
		Webhook struct {
			endpoint
			Details bool `json:"details" jsonschema:"Whether to send the arguments and reasons too. Default: false."`
		} `json:"webhook" jsonschema:"Where to announce a waiting call."`
	} `json:"approval" jsonschema:"How a person is asked about a call."`
	RuleOfTwo choice   `json:"rule_of_two" jsonschema:"What to do when an agent that has read untrusted and private data could send it out. Default: ask."`
	Budgets   []budget `json:"budgets" jsonschema:"Limits on calls or amounts in a period."`
	Pins      string   `json:"pins" jsonschema:"A reviewed file of tool definitions, from mantlet pins."`
	Secrets   struct {
		Patterns map[string]string `json:"patterns" jsonschema:"Regular expressions for your own kinds of secret, by name."`
		Except   []string          `json:"except" jsonschema:"Regular expressions for values that are not secrets."`
		Ignore   []string          `json:"ignore" jsonschema:"Built-in kinds not to mask."`
	} `json:"secrets" jsonschema:"What counts as a secret."`
	Audit struct {
		MaxSize   size      `json:"max_size" jsonschema:"The size at which a new file is started. Default: 32MiB."`
		Retention retention `json:"retention" jsonschema:"How long old files are kept, or forever. Default: 90d."`
		Fsync     bool      `json:"fsync" jsonschema:"Whether to wait for the disk after each record. Default: false."`
		Stdout    bool      `json:"stdout" jsonschema:"Whether mantlet serve copies each record to stdout. Default: false."`
		OTLP      endpoint  `json:"otlp" jsonschema:"An OpenTelemetry collector that gets each record."`
	} `json:"audit" jsonschema:"How the audit log is kept."`
	Limits struct {
		Message  size     `json:"message" jsonschema:"The largest message. Default: 6MiB."`
		Memory   size     `json:"memory" jsonschema:"Memory for all large messages together. Default: 256MiB, or 32 times message if that is more."`
		Startup  duration `json:"startup" jsonschema:"How long a list waits for a server that is starting. Default: 10s."`
		Policy   duration `json:"policy" jsonschema:"The time for one Rego evaluation. Default: 1s."`
		Calls    int      `json:"calls" jsonschema:"Open requests of one client. Default: 1024."`
		Sessions int      `json:"sessions" jsonschema:"Open HTTP sessions. Default: 4096."`
		Idle     duration `json:"idle" jsonschema:"How long an unused HTTP session lives. Default: 30m."`
		Taint    duration `json:"taint" jsonschema:"How long the Rule of Two remembers what an HTTP caller has read. Default: 8h."`
	} `json:"limits" jsonschema:"Limits on size and time."`
	Listen string `json:"listen" jsonschema:"The host:port of mantlet serve. Beyond loopback it needs auth."`
	Auth   auth   `json:"auth" jsonschema:"Who may connect to mantlet serve."`
	TLS    struct {
		Cert string `json:"cert" jsonschema:"Required. The certificate's PEM file."`
		Key  string `json:"key" jsonschema:"Required. The private key's PEM file."`
	} `json:"tls" jsonschema:"The certificate of mantlet serve."`
	State   string   `json:"state" jsonschema:"A postgres:// address for the state that replicas share."`
	Bundles []bundle `json:"bundles" jsonschema:"Signed policy from a server."`
	Metrics struct {
		Listen string   `json:"listen" jsonschema:"A host:port that serves /metrics to anyone."`
		Groups []string `json:"groups" jsonschema:"The groups that may read /metrics on the main address."`
	} `json:"metrics" jsonschema:"Who may read the Prometheus metrics."`
	Traces struct {
		endpoint
		Sample  float64 `json:"sample" jsonschema:"The share of requests to trace, from 0 to 1."`
		Service string  `json:"service" jsonschema:"The service name in traces."`
	} `json:"traces" jsonschema:"An OpenTelemetry collector for traces."`
}

type endpoint struct {
	URL     string            `json:"url" jsonschema:"Required. An http or https address."`
	Headers map[string]string `json:"headers" jsonschema:"The HTTP headers to send."`
}

type hosts struct {
	Trusted []string `json:"trusted" jsonschema:"Hosts that data may go to without counting as a leak."`
	Deny    []string `json:"deny" jsonschema:"Hosts that no URL may name."`
	Allow   []string `json:"allow" jsonschema:"The only hosts that a URL may name. Default: any."`
}

type budget struct {
	Name   string   `json:"name" jsonschema:"Required. The name that it is counted under."`
	Server string   `json:"server" jsonschema:"The server whose calls count. Default: all."`
	Tools  []string `json:"tools" jsonschema:"The tools whose calls count. Default: all."`
	Sum    string   `json:"sum" jsonschema:"The argument to add up. Without it, calls are counted."`
	Max    float64  `json:"max" jsonschema:"Required. The most that one caller may use."`
	Per    duration `json:"per" jsonschema:"Required. The period, such as 24h."`
	Over   choice   `json:"over" jsonschema:"What happens to a call over the limit. Default: deny."`
}

type bundle struct {
	endpoint
	Key       string   `json:"key" jsonschema:"Required. A PEM file of the public keys that may sign it."`
	Algorithm choice   `json:"algorithm" jsonschema:"The signature's algorithm. Default: the usual one for the key."`
	Scope     string   `json:"scope" jsonschema:"The scope that the signature must have."`
	MaxAge    duration `json:"max_age" jsonschema:"Required. How long it stays valid after the last fetch."`
	Refresh   duration `json:"refresh" jsonschema:"How often to fetch it. Default: a quarter of max_age, and at most 1m."`
}

type auth struct {
	URL    string `json:"url" jsonschema:"The address that clients are given, ending in /mcp."`
	Tokens []struct {
		ID     string   `json:"id" jsonschema:"Required. The caller's name."`
		Groups []string `json:"groups" jsonschema:"The caller's groups."`
		SHA256 string   `json:"sha256" jsonschema:"Required. The token's hash, in hex."`
	} `json:"tokens" jsonschema:"Fixed bearer tokens, from mantlet token."`
	OIDC struct {
		Issuer       string   `json:"issuer" jsonschema:"Required. The iss of its tokens."`
		Audience     string   `json:"audience" jsonschema:"Required. The aud of its tokens for Mantlet."`
		IDClaim      string   `json:"id_claim" jsonschema:"The claim that names the caller. Default: sub."`
		GroupsClaim  string   `json:"groups_claim" jsonschema:"The claim that lists the caller's groups. Default: groups."`
		Scopes       []string `json:"scopes" jsonschema:"The scopes for clients to ask for."`
		ClientID     string   `json:"client_id" jsonschema:"The client with which a browser signs in to the console."`
		ClientSecret string   `json:"client_secret" jsonschema:"That client's secret."`
	} `json:"oidc" jsonschema:"The identity provider whose tokens are accepted."`
	Secrets   string `json:"secrets" jsonschema:"The folder of each caller's own secrets, for ${principal:NAME}."`
	Approvers struct {
		Groups   []string `json:"groups" jsonschema:"Required. The groups that may approve."`
		OwnCalls bool     `json:"own_calls" jsonschema:"Whether they may approve their own calls. Default: true."`
	} `json:"approvers" jsonschema:"Who answers waiting calls."`
	Revoked  []string `json:"revoked" jsonschema:"The ids of callers who are cut off."`
	LoginKey []string `json:"login_key" jsonschema:"Variables, as ${NAME}, that hold the keys for callers' own logins. The first is in use."`
	Limits   struct {
		Rate      string `json:"rate" jsonschema:"Requests of one caller in a period. Default: 6000/m."`
		Calls     int    `json:"calls" jsonschema:"Open requests of one caller. Default: 128."`
		Sessions  int    `json:"sessions" jsonschema:"Sessions of one caller. Default: 256."`
		Processes int    `json:"processes" jsonschema:"Local servers of all callers together. Default: 256."`
	} `json:"limits" jsonschema:"Limits on callers."`
}

// launch is how a server or an inspector is started or reached.
type launch struct {
	Command string            `json:"command" jsonschema:"The program to start. Give this or url."`
	Args    []string          `json:"args" jsonschema:"The program's arguments. No shell reads them."`
	Env     map[string]string `json:"env" jsonschema:"The program's environment variables."`
	Cwd     string            `json:"cwd" jsonschema:"The folder to start the program in."`
	URL     string            `json:"url" jsonschema:"The address to connect to. Give this or command."`
	Headers map[string]string `json:"headers" jsonschema:"The HTTP headers to send."`
}

type server struct {
	launch
	Allow     []string `json:"allow" jsonschema:"The tools that may be called, without the prefix. * matches any characters."`
	Ask       []string `json:"ask" jsonschema:"The tools that need a person's approval. It beats allow."`
	Deny      []string `json:"deny" jsonschema:"The tools to hide. It beats ask and allow."`
	Resources []string `json:"resources" jsonschema:"The resource URIs that may be read."`
	Prompts   []string `json:"prompts" jsonschema:"The prompts that may be used."`
	OAuth     struct {
		ClientID     string   `json:"client_id" jsonschema:"A client that you registered with the server."`
		ClientSecret string   `json:"client_secret" jsonschema:"That client's secret."`
		RedirectURI  string   `json:"redirect_uri" jsonschema:"That client's address, such as http://localhost:8976/callback."`
		Scopes       []string `json:"scopes" jsonschema:"The scopes to ask for."`
		Shared       bool     `json:"shared" jsonschema:"Whether one login serves every caller. Default: false."`
	} `json:"oauth" jsonschema:"Settings for mantlet login. Most servers need none."`
	Transport choice   `json:"transport" jsonschema:"Default: stdio with a command, and http with a url."`
	Protocol  choice   `json:"protocol" jsonschema:"legacy is MCP up to 2025-11-25, and modern is 2026-07-28. Default: auto."`
	Prefix    string   `json:"prefix" jsonschema:"Goes before its tool and prompt names. Default: the server's name and __."`
	Groups    []string `json:"groups" jsonschema:"The groups that see it over HTTP. Default: everyone."`
	Sampling  bool     `json:"sampling" jsonschema:"Whether it may use the client's model. Default: false."`
	Pin       bool     `json:"pin" jsonschema:"Whether to hold it to its first definitions and version. Default: true."`
	Timeout   duration `json:"timeout" jsonschema:"The time for one call. Default: 10m."`
	Workspace []string `json:"workspace" jsonschema:"Its own folders to work in."`
	Hosts     hostsKey `json:"hosts" jsonschema:"Its own lists of hosts, which apply along with the top-level ones."`
	Preset    choice   `json:"preset" jsonschema:"Ready-made settings for a well-known server."`
	Sandbox   struct {
		Mode    choice   `json:"mode" jsonschema:"auto confines it if the kernel can, and required does not start it otherwise."`
		Read    []string `json:"read" jsonschema:"What it may read besides the workspace."`
		Write   []string `json:"write" jsonschema:"What it may write besides the workspace."`
		Network bool     `json:"network" jsonschema:"Whether it may use the network. Default: true."`
	} `json:"sandbox" jsonschema:"What the kernel lets it reach."`
	Remote struct {
		Root  string `json:"root" jsonschema:"Required. The folder that it may work in, as it sees it."`
		Home  string `json:"home" jsonschema:"What ~ means to it."`
		Style choice `json:"style" jsonschema:"How its paths are written. Default: posix."`
	} `json:"remote" jsonschema:"For a server whose paths are on another machine."`
	shared
	Tools map[string]toolKey `json:"tools" jsonschema:"Settings for single tools, by name or pattern. They never allow a tool."`
}

// shared is what both a server and one of its tools can set.
type shared struct {
	Labels   []choice   `json:"labels" jsonschema:"For the Rule of Two: it returns untrusted or private data, or can send data out (egress)."`
	SQL      sqlKey     `json:"sql" jsonschema:"Which SQL it may run. Default: reads only."`
	Validate bool       `json:"validate" jsonschema:"Whether arguments must fit the tool's schema. Default: true."`
	Redact   bool       `json:"redact" jsonschema:"Whether to mask secrets in its results. Default: true."`
	Mask     []choice   `json:"mask" jsonschema:"The personal data to mask in its results."`
	Errors   choice     `json:"errors" jsonschema:"What the model sees of an error. Default: scrub, which removes stack traces."`
	Inspect  inspectKey `json:"inspect" jsonschema:"Your own programs that check each result."`
}

type tool struct {
	Roles  map[string]choice `json:"roles" jsonschema:"What each argument is, by its name, such as path or edits[].path."`
	Verify verifyKey         `json:"verify" jsonschema:"A call to repeat first, which must still answer as it did for the agent. false turns it off."`
	Lock   lockKey           `json:"lock" jsonschema:"Calls with the same value of this argument run one at a time. false turns it off."`
	shared
}

type sql struct {
	Dialect    dialect  `json:"dialect" jsonschema:"The kind of database."`
	Statements []choice `json:"statements" jsonschema:"The kinds of statement that may run besides reads."`
	Tables     []string `json:"tables" jsonschema:"The only tables that may be used. Default: any."`
	Columns    struct {
		Deny []string `json:"deny" jsonschema:"Columns that may not be used, as table.column."`
	} `json:"columns" jsonschema:"Which columns may be used."`
	Functions struct {
		Allow []string `json:"allow" jsonschema:"Functions to allow that are refused by default."`
		Deny  []string `json:"deny" jsonschema:"More functions to refuse."`
	} `json:"functions" jsonschema:"Which functions may be called."`
}

type inspector struct {
	Name string `json:"name" jsonschema:"What refusals call it."`
	launch
	Timeout duration `json:"timeout" jsonschema:"The time for one result. Default: 5s."`
}

type lock struct {
	Key      []string `json:"key" jsonschema:"Required. The arguments that say what is acted on."`
	Scope    string   `json:"scope" jsonschema:"Keys are shared only within one scope."`
	Cooldown duration `json:"cooldown" jsonschema:"How long a key stays locked after a call with no answer. Default: 30s."`
}

type verify struct {
	Tool   string            `json:"tool" jsonschema:"Required. The tool that reads what this one acts on."`
	Args   map[string]argKey `json:"args" jsonschema:"For each of its arguments, the argument of this call that supplies it, or {value: X}."`
	Ignore []string          `json:"ignore" jsonschema:"Regular expressions for text that may change."`
	Part   partKey           `json:"part" jsonschema:"Compare only the lines that name this argument's value."`
	Image  struct {
		X        []string `json:"x" jsonschema:"The arguments that give x."`
		Y        []string `json:"y" jsonschema:"The arguments that give y."`
		Optional []string `json:"optional" jsonschema:"Arguments of the screenshot that do not change what it shows."`
	} `json:"image" jsonschema:"Compare screenshots around the point that is acted on."`
	Page choice              `json:"page" jsonschema:"The kind of browser server, whose page Mantlet then reads itself."`
	When map[string][]string `json:"when" jsonschema:"Verify only the calls in which each of these arguments has one of these values."`
	Also verifyKey           `json:"also" jsonschema:"One more call to repeat."`
}

type part struct {
	Arg    []string `json:"arg" jsonschema:"Required. The arguments that name what is acted on."`
	Text   string   `json:"text" jsonschema:"How an answer names it, with {} for the argument's value."`
	Within string   `json:"within" jsonschema:"A regular expression for the enclosing line from which to compare."`
	Also   []string `json:"also" jsonschema:"Regular expressions for text that counts wherever it stands."`
}

type constant struct {
	Value string `json:"value" jsonschema:"Required. The fixed value."`
}
