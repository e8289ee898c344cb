# shellcheck shell=bash
# Assertions on commands. Sourced after setup.sh.

# expect_status STATUS TEXT COMMAND...: the command exits with that status, and prints the text.
expect_status() {
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] || die "${*:3} should print \"$2\" and exit with $1, not $status: $output"
}

# expect TEXT COMMAND...
expect() { expect_status 0 "$@"; }
