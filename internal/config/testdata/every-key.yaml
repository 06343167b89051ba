# Every key of the config, for the tests of its JSON Schema. Several small configs are quicker to vary than one.
version: 1
mode: enforce
policy: [policy]
workspace: [.]
paths: {protect: [a], except: [b], read: [/c], write: [/d]}
hosts: {trusted: [a.example], deny: [b.example], allow: [c.example]}
scan: {except: [{path: a, target: b, reason: c}]}
---
version: 1
triage: "off"
approval: {timeout: 1m, via: auto, webhook: {url: "https://a.example", headers: {A: b}, details: true}}
rule_of_two: log
---
version: 1
budgets: [{name: a, server: local, tools: [t], sum: n, max: 1.5, per: 1d, over: ask}]
servers: {local: {command: a}}
projects:
  /a: {servers: [local], workspace: [.]}
  /b: {servers: {own: {command: a, preset: fetch}}}
---
version: 1
pins: pins.json
secrets: {patterns: {own: a+}, except: [b], ignore: [jwt]}
audit: {max_size: 1MB, retention: forever, fsync: true, stdout: false, otlp: {url: "https://a.example"}}
---
version: 1
limits: {message: 6MiB, memory: 1GiB, startup: 1s, policy: 500ms, calls: 1, sessions: 1, idle: 1h30m, taint: 1h}
listen: "127.0.0.1:8484"
tls: {cert: a, key: b}
state: postgres://db.example/a
---
version: 1
bundles: [{url: "https://a.example", key: a, algorithm: es256, scope: a, max_age: 1h, refresh: 1m}]
metrics: {listen: "127.0.0.1:9090", groups: [a]}
traces: {url: "https://a.example", sample: 0.5, service: a}
---
version: 1
auth:
  url: https://a.example/mcp
  tokens: [{id: a, groups: [a], sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]
  oidc: {issuer: "https://a.example", audience: a, id_claim: a, groups_claim: a, scopes: [a], client_id: a, client_secret: a}
  secrets: people
  approvers: {groups: [a], own_calls: false}
  revoked: [a]
  login_key: ["${KEY}"]
  limits: {rate: 1/s, calls: 1, sessions: 1, processes: 1}
servers: {s: {command: a, groups: [a]}}
---
version: 1
servers:
  far:
    url: https://a.example/mcp
    headers: {A: b}
    oauth: {client_id: a, client_secret: b, redirect_uri: "http://localhost:1/a", scopes: [a], shared: true}
    transport: sse
    remote: {root: /a, home: /b, style: posix}
---
version: 1
servers:
  local:
    command: a
    args: [a]
    env: {A: b}
    cwd: a
    allow: [a]
    ask: [b]
    deny: [c]
    resources: ["a://*"]
    prompts: [a]
    protocol: legacy
    prefix: a
    sampling: true
    pin: false
    timeout: 1s
    workspace: [.]
---
version: 1
servers:
  s:
    command: a
    hosts: {allow: [a.example]}
    sandbox: {mode: auto, read: [/a], write: [/b], network: true}
    labels: [private]
    sql: {dialect: mariadb, statements: [insert], tables: [a], columns: {deny: [a.b]}, functions: {allow: [a], deny: [b]}}
    validate: true
    redact: true
    mask: [email]
    errors: keep
    inspect: [{name: a, command: a, timeout: 1s}]
---
version: 1
servers:
  s:
    command: a
    tools:
      a:
        roles: {path: read_path}
        lock: {key: [a], scope: a, cooldown: 1s}
        verify: {tool: b, args: {a: b, c: {value: 1}}, ignore: [a], when: {a: [b]}, also: {tool: c, image: {x: [x], y: [y], optional: [a]}}}
      b:
        verify: {tool: c, page: playwright, part: {arg: [a], text: "{}", within: a, also: [a]}}
