#!/usr/bin/env bash
# Sets Anyplay up and adds it to the desktop's applications, for this user. With --remove, takes it out again.
set -euo pipefail
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/setup.sh"
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/anyplay.desktop
icon=$data/icons/hicolor/scalable/apps/anyplay.svg

case ${1:-} in
"") ;;
--remove) rm -f "$entry" "$icon"; say "Removed $entry. Your library stays."; exit ;;
*) die "The only option is --remove." ;;
esac

# A launcher has no terminal in which to show an installation or to ask about one.
set_up app
# The format escapes a quoted argument once for the command line and once more for the file.
program=$(printf '%s' "$root/packaging/run.sh" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
mkdir -p "$(dirname "$entry")" "$(dirname "$icon")"
cp "$root/packaging/anyplay.svg" "$icon"
cat >"$entry" <<END
[Desktop Entry]
Type=Application
Name=Anyplay
Comment=Chat with any-to-any models, score each turn, and export benchmarks
Exec="$program"
Icon=anyplay
Categories=Science;ArtificialIntelligence;
StartupWMClass=Anyplay
END
say "Added $entry."
