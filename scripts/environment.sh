#!/usr/bin/env bash
# Builds or removes the environment behind the Makefile. docs/install.md has the rules.
#
#   .envs/TYPE        the environment; TYPE is `conda` or `venv`
#   .envs/TYPE.stamp  marks that directory as created by this script. It is empty during an
#                     install, and then holds checksums of the installed specification
#   .envs/current     a symbolic link to the environment in use
set -euo pipefail
cd -P "$(dirname "$0")/.."

# pip would count packages in these paths and the user site as installed, or install into them.
unset PYTHONPATH PYTHONHOME
export PYTHONNOUSERSITE=1 PIP_USER=false PIP_REQUIRE_VIRTUALENV=false

exit_with_error() {
  printf '%s\n' "error: $1" "${@:2}" >&2
  exit 1
}

find_conda() {
  local tool
  # Where conda is only a shell function, MAMBA_EXE or CONDA_EXE holds the executable's path.
  for tool in "${INSTALLER:-}" micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    command -v "$tool" && return
  done
  return 1
}

find_python() {
  local python candidates=(python3.11 python3 python)
  [[ -z ${PYTHON:-} ]] || candidates=("$PYTHON")
  for python in "${candidates[@]}"; do
    # The base interpreter, since the one on PATH may be in the environment being rebuilt.
    "$python" -c 'import ensurepip, os, sys
if sys.version_info[:2] != (3, 11): sys.exit(1)
print(os.path.realpath(sys._base_executable))' 2>/dev/null && return
  done
  return 1
}

select_environment_type() {
  case ${INSTALLER:-} in
    venv) echo venv ;;
    conda | mamba | micromamba) echo conda ;;
    "") readlink .envs/current || { find_conda >/dev/null && echo conda; } || echo venv ;;
    *) exit_with_error "INSTALLER=$INSTALLER is unknown: use conda, mamba, micromamba or venv." ;;
  esac
}

# Otherwise a concurrent make would treat an install in progress as an interrupted one.
acquire_install_lock() {
  command -v flock >/dev/null || return 0
  exec 9>>.envs/install.lock
  flock -n 9 && return
  echo "Waiting for another install in this checkout."
  flock 9 || true  # some network file systems have no locks
}

# Truncates the stamp first, so that an interrupted removal is detected as incomplete.
reset_environment() {
  : >"$1.stamp"
  rm -rf "$1"
}

create_conda() {
  local tool
  tool=$(find_conda) || exit_with_error "found no conda, mamba or micromamba." \
    "Install one, or use Python 3.11 alone: make env INSTALLER=venv"
  echo "Building .envs/conda with $tool. This takes a few minutes, once."
  reset_environment .envs/conda
  # Excludes Anaconda's channel. `nodefaults` in the file would too, but conda 26.7 fails on it.
  CONDA_DEFAULT_CHANNELS=conda-forge MAMBA_DEFAULT_CHANNELS=conda-forge \
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$tool" env create --prefix "$PWD/.envs/conda" --file environment.yml ||
    exit_with_error "$tool could not build the environment; the cause is above." \
      "Run make again, or use Python 3.11 alone: make env INSTALLER=venv"
}

create_venv() {
  local python
  python=$(find_python) || exit_with_error \
    "found no Python 3.11 with venv${PYTHON:+ at PYTHON=$PYTHON}." \
    "DGL 1.1 has no build for a later Python. Do one of these, then run make again:" \
    "  install Miniforge or micromamba, which fetch Python 3.11 themselves" \
    "  install Python 3.11 (Debian 12: apt install python3.11-venv; macOS: brew install python@3.11)" \
    "  give the path of an installed one: make env PYTHON=/path/to/python3.11"
  echo "Building .envs/venv with $python. This takes a few minutes, once."
  reset_environment .envs/venv
  "$python" -m venv .envs/venv
  install_project .envs/venv
}

get_torch_requirement() {
  sed -n 's/^ *- pytorch-cpu=/torch==/p' environment.yml
}

install_project() {
  "$1/bin/python" -m pip install "${@:2}" "$(get_torch_requirement)" --editable '.[dev]' ||
    exit_with_error "pip could not install the packages; the cause is above." \
      "Fix it and run make again."
}

# Updates in place, which keeps packages that the user added, such as a spaCy model.
update_environment() {
  echo "pyproject.toml has changed. Updating $1."
  install_project "$1" --dry-run --quiet  # fails on a network error or typo before any change
  : >"$1.stamp"
  install_project "$1"
}

build_environment() {
  local type directory base_checksum project_checksum stamp=""
  type=$(select_environment_type)
  directory=.envs/$type
  # An environment holds absolute paths, so it does not survive a move of the checkout.
  base_checksum=$({
    pwd
    if [[ $type == conda ]]; then cat environment.yml; else get_torch_requirement; fi
  } | cksum)
  project_checksum=$(cksum <pyproject.toml)

  if [[ -e $directory && ! -f $directory.stamp ]]; then
    exit_with_error "$directory was not created by make, so make will not modify it." \
      "Move it and run make again."
  fi
  [[ ! -x $directory/bin/python ]] || stamp=$(<"$directory.stamp")
  if [[ $stamp != "$base_checksum, $project_checksum" ]]; then
    if [[ $stamp == "$base_checksum, "* ]]; then
      update_environment "$directory"
    else
      "create_$type"
    fi
    "$directory/bin/python" -c 'import graph_ner, torch, dgl, spacy' ||
      exit_with_error "the packages in $directory do not load; the cause is above."
    echo "$base_checksum, $project_checksum" >"$directory.stamp"
  fi
  [[ $(readlink .envs/current) == "$type" ]] || ln -sfn "$type" .envs/current
}

remove_environments() {
  local directory
  [[ ! -L .envs/current ]] || rm .envs/current
  for directory in .envs/conda .envs/venv; do
    [[ -f $directory.stamp ]] || continue
    reset_environment "$directory"
    rm "$directory.stamp"
    echo "Removed $directory."
  done
  rm -f .envs/install.lock
  rmdir .envs 2>/dev/null || true  # kept if it holds other files
}

mkdir -p .envs
acquire_install_lock
case ${1:-} in
  build) build_environment ;;
  remove) remove_environments ;;
  *) exit_with_error "usage: $0 build|remove" ;;
esac
