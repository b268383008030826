version: "2"
run:
  tests: true
  allow-parallel-runners: true
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, funlen, misspell, nolintlint, unconvert]
  settings:
    funlen: {lines: 70, statements: -1, ignore-comments: true}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: time reaches the pure packages as a message
    depguard:
      rules:
        pure:
          files: ["**/actors/**", "**/messages/*.go", "**/catalog/spec/**", "!$test"]
          deny:
            - {pkg: os, desc: the pure packages touch no file or process}
            - {pkg: syscall, desc: the pure packages touch no file or process}
            - {pkg: golang.org/x/sys, desc: the pure packages touch no file or process}
            - {pkg: net$, desc: the pure packages open no socket}
            - {pkg: math/rand, desc: the pure packages have no random source}
            - {pkg: crypto/rand, desc: the pure packages have no random source}
            - {pkg: github.com/st2/st2/internal, desc: imports point towards the pure packages}
            - {pkg: github.com/st2/st2/ptyd, desc: imports point towards the pure packages}
            - {pkg: github.com/st2/st2/sim, desc: imports point towards the pure packages}
            - {pkg: github.com/st2/st2/catalog$, desc: imports point towards the pure packages}
            - {pkg: github.com/st2/st2/messages/bus, desc: imports point towards the pure packages}
        below-actors:
          files: ["**/messages/**", "**/catalog/**", "!**/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/actors, desc: actors import these packages}
        catalog:
          files: ["**/catalog/**", "!**/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/messages, desc: catalog and bus are joined above both}
        sim:
          files: ["**/sim/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/internal/daemon$, desc: the simulator touches nothing real}
            - {pkg: github.com/st2/st2/internal/daemon/terminal, desc: the simulator touches nothing real}
            - {pkg: os/exec, desc: the simulator touches nothing real}
        checkers:
          files: ["**/sim/check/**", "**/sim/fact/**"]
          deny:
            - {pkg: github.com/st2/st2/actors, desc: the checkers share no logic with what they check}
            - {pkg: github.com/st2/st2/internal, desc: the checkers share no logic with what they check}
        # The layers of internal, from the top.
        views:
          files: ["**/internal/view/**", "**/cmd/st2/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/internal/daemon, desc: a view or a command renders a fleet.Snapshot and calls ops}
        operations:
          files: ["**/internal/ops/**", "**/internal/eval/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/internal/view, desc: an operation prints nothing and parses no flag}
            - {pkg: github.com/alecthomas/kong, desc: an operation prints nothing and parses no flag}
        fleet:
          files: ["**/internal/fleet/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/internal/view, desc: fleet only reads}
            - {pkg: github.com/st2/st2/internal/ops, desc: fleet only reads}
            - {pkg: github.com/st2/st2/internal/eval, desc: fleet only reads}
        daemon:
          files: ["**/internal/daemon/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/internal/view, desc: those layers import the daemon}
            - {pkg: github.com/st2/st2/internal/ops, desc: those layers import the daemon}
            - {pkg: github.com/st2/st2/internal/eval, desc: those layers import the daemon}
            - {pkg: github.com/st2/st2/internal/fleet, desc: those layers import the daemon}
        beside-the-daemon:
          files: ["**/internal/harness/**", "**/internal/mail/**", "**/internal/setup/**", "!$test"]
          list-mode: lax
          allow: [github.com/st2/st2/internal/daemon/store, github.com/st2/st2/internal/daemon/control]
          deny:
            - {pkg: github.com/st2/st2/internal/view, desc: these work with no supervisor}
            - {pkg: github.com/st2/st2/internal/ops, desc: these work with no supervisor}
            - {pkg: github.com/st2/st2/internal/eval, desc: these work with no supervisor}
            - {pkg: github.com/st2/st2/internal/fleet, desc: these work with no supervisor}
            - {pkg: github.com/st2/st2/internal/daemon, desc: these work with no supervisor}
        stores:
          files: ["**/internal/daemon/store/**", "**/internal/daemon/control/**", "!$test"]
          list-mode: lax
          allow: [github.com/st2/st2/internal/sys, github.com/st2/st2/internal/daemon/store, github.com/st2/st2/internal/daemon/control]
          deny:
            - {pkg: github.com/st2/st2/internal, desc: a store stands on sys alone}
        sys:
          files: ["**/internal/sys/**", "**/catalog/**", "**/ptyd/**", "**/cmd/pty/**", "**/messages/bus/**", "!$test"]
          list-mode: lax
          allow: [github.com/st2/st2/internal/sys]
          deny:
            - {pkg: github.com/st2/st2/internal, desc: sys is the only part of internal below these}
        product:
          files: ["$all", "!**/internal/dev/**", "!$test"]
          deny:
            - {pkg: github.com/st2/st2/internal/dev, desc: dev is not shipped}
        terminals:
          files: ["**/ptyd/**", "**/cmd/pty/**", "!$test"]
          deny:
            - {pkg: github.com/asynkron/protoactor-go, desc: the holder stays lean}
            - {pkg: github.com/st2/st2/catalog, desc: terminals know no catalog}
            - {pkg: github.com/st2/st2/actors, desc: terminals know no catalog}
            - {pkg: github.com/st2/st2/messages, desc: terminals know no catalog}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(actors/|messages/[^/]+$|catalog/spec/)
      - linters: [funlen]
        path: _test\.go$
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
