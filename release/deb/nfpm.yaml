# The Debian package. release/deb.go fills a directory with the files that are
# named here, sets the variables and runs nfpm in that directory.
name: hop
version: ${DEB_VERSION}
version_schema: none
arch: ${DEB_ARCH}
maintainer: ${DEB_MAINTAINER}
section: web
priority: optional
depends: [passwd, init-system-helpers (>= 1.54)]
recommends: [ca-certificates]
description: |
  URL shortener in one binary
  hop shortens links, redirects their visitors and counts the clicks. It has
  embedded storage, a command line, a JSON API and a dashboard.

contents:
  - { src: hop, dst: /usr/bin/hop }
  - { src: deb/hop.toml, dst: /etc/hop/hop.toml, type: config }
  - { src: deb/logrotate, dst: /etc/logrotate.d/hop, type: config }
  - { src: doc/deploy/systemd/*, dst: /usr/lib/systemd/system/ }
  - { src: completions/hop.bash, dst: /usr/share/bash-completion/completions/hop }
  - { src: completions/_hop, dst: /usr/share/zsh/vendor-completions/_hop }
  - { src: completions/hop.fish, dst: /usr/share/fish/vendor_completions.d/hop.fish }
  - { src: man/*, dst: /usr/share/man/man1/ }
  - { src: doc, dst: /usr/share/doc/hop }
  - { src: doc/LICENSE, dst: /usr/share/doc/hop/copyright }

scripts:
  postinstall: deb/postinst
  preremove: deb/prerm
  postremove: deb/postrm

deb:
  # nfpm's default, level 9, takes several times as long and saves under 1%.
  compression: gzip:6
