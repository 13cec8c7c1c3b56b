#!/usr/bin/env bash
# Installs the Debian packages that the tests need, or else names them.
set -euo pipefail
command -v dpkg >/dev/null || exit 0

missing=()
command -v chromium >/dev/null || missing+=(chromium)
command -v npm >/dev/null || missing+=(npm)
command -v java >/dev/null || missing+=(default-jre-headless)
command -v mvn >/dev/null || missing+=(maven)
command -v kcat >/dev/null || missing+=(kcat)
command -v tinyproxy >/dev/null || missing+=(tinyproxy-bin)
compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || missing+=(postgresql)
# The stand-in hub's AMQP library is compiled on install, and needs these for TLS.
for package in build-essential pkg-config libssl-dev; do
  dpkg -s "$package" >/dev/null 2>&1 || missing+=("$package")
done
((${#missing[@]})) || exit 0

if ((EUID == 0)); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
else
  echo "Some tests need more. Run: sudo apt-get install ${missing[*]}" >&2
fi
