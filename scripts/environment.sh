# source scripts/environment.sh FOLDER REQUIREMENT
# Makes a virtual environment in FOLDER and installs REQUIREMENT, again whenever pyproject.toml changes.
python=${PYTHON:-$(command -v "python$(<.python-version)" || echo python3)}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 14))'; then
  echo "Python 3.14 or newer is needed. Point the PYTHON variable at one." >&2
  exit 2
fi
stamp="$1/installed-$(printf %s "$2" | tr -cd '[:alnum:]')"
if ! cmp -s pyproject.toml "$stamp"; then
  echo "Installing into $1 ..." >&2
  "$python" -m venv "$1"
  "$1/bin/python" -m pip install --quiet --editable "$2"
  cp pyproject.toml "$stamp"
fi
