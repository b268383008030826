# `make dist` runs nfpm in the folder that holds one platform's files.
name: st2
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The st2 maintainers
description: |-
  Keeps a declared fleet of coding agents running
  A folder of KDL files says what should run. st2 starts it, restarts what
  dies, escalates what it cannot fix and delivers mail between the agents.
contents:
  - {src: bin/, dst: /usr/bin/, file_info: {mode: 0755}}
  - {src: share/bash-completion/completions/st2, dst: /usr/share/bash-completion/completions/st2}
  - {src: share/fish/vendor_completions.d/st2.fish, dst: /usr/share/fish/vendor_completions.d/st2.fish}
  - {src: share/zsh/site-functions/_st2, dst: /usr/share/zsh/vendor-completions/_st2}
  - {src: share/doc/st2/, dst: /usr/share/doc/st2/, type: tree}
