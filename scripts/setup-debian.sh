#!/usr/bin/env bash
# Chromium and promtool, which test the inventory's page and metrics. conda-forge has neither, so they come from apt.
set -euo pipefail
cd "$(dirname "$0")/.."

has() { command -v "$1" >/dev/null; }
has_browser() { has chromium || has google-chrome; }
has_promtool() { has promtool || [[ -x .tools/debian/promtool ]]; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

if has_browser && has_promtool; then exit 0; fi
if ! has apt-get; then
  echo 'Put chromium and promtool on the PATH: this system has no apt-get to install them with.' >&2
  exit 1
fi

as_root apt-get update -qq
if ! has_browser; then
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
fi
if ! has_promtool; then
  # Unpacked and not installed, since installing `prometheus` starts a server. Later releases have a package of its own.
  package=$(apt-cache search --names-only '^promtool$' | cut -d' ' -f1)
  unpacked=$(mktemp -d)
  trap 'rm -r "$unpacked"' EXIT
  (cd "$unpacked" && apt-get download -qq "${package:-prometheus}" && dpkg -x ./*.deb .)
  install -D "$unpacked/usr/bin/promtool" .tools/debian/promtool
fi
echo 'chromium and promtool: ready'
