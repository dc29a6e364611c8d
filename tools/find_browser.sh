#!/bin/sh
# Finds Chromium for the widget tests, or installs it where that needs no password.
set -eu
find_it() { .venv/bin/python -c "from tools.notebook_page import find_chromium as f; f()" 2>/dev/null; }

if ! find_it && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
fi
if ! find_it; then
    echo "The widget tests need Chromium or Chrome. Install one, or set EVSIM_CHROMIUM to its path." >&2
    exit 1
fi
