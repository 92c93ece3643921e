# Runs a stage of dvc.yaml, with the Python that `chameleon init` noted on this machine, or else the one on PATH.
python=$(cat "${DVC_ROOT:-.}/.chameleon/python" 2>/dev/null)
[ -x "$python" ] || python=python
exec "$python" -m tabchameleon.pipeline "$@"
