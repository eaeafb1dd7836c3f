"""The Makefile and scripts/environment.sh, with mocks of Python and conda that install nothing."""

import shutil
import subprocess

import pytest

from tests.helpers.paths import PROJECT_ROOT

TOOLS = [
    "bash",
    "cat",
    "cksum",
    "cp",
    "dirname",
    "ln",
    "make",
    "mkdir",
    "readlink",
    "rm",
    "rmdir",
    "sed",
]

pytestmark = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason="needs make and bash")

# Logs its arguments. It fails if one equals $FAIL_ON, and kills its parent if one equals $KILL_ON.
MOCK_SCRIPT = """#!/bin/sh
(IFS='|'; echo "${0##*/}|$*" >>"$LOG")
for argument; do
  [ "$argument" != "${FAIL_ON:-none}" ] || exit 1
  [ "$argument" != "${KILL_ON:-none}" ] || kill -9 $PPID
done
case "$1 $2" in
  "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
  "env create") mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
  "-c import ensurepip"*) echo "$0" ;;
esac
"""


class Sandbox:
    """A checkout whose path has a space, and a PATH with only `TOOLS` and the installed mocks."""

    def __init__(self, directory):
        self.checkout = directory / "my clone"
        self.bin_directory = directory / "bin"
        self.log_path = directory / "log"
        shutil.copytree(PROJECT_ROOT / "scripts", self.checkout / "scripts")
        for name in ("Makefile", "environment.yml", "pyproject.toml"):
            shutil.copy(PROJECT_ROOT / name, self.checkout)
        self.bin_directory.mkdir()
        for tool in TOOLS:
            (self.bin_directory / tool).symlink_to(shutil.which(tool))

    def install_mocks(self, *programs):
        for program in programs:
            (self.bin_directory / program).write_text(MOCK_SCRIPT)
            (self.bin_directory / program).chmod(0o755)

    def run_make(self, *arguments, succeeds=True):
        """Return the logged calls to the mocks, or stderr if `succeeds` is false."""
        self.log_path.write_text("")
        environment = {"PATH": str(self.bin_directory), "LOG": str(self.log_path)}
        result = subprocess.run(
            ["make", *arguments], cwd=self.checkout, env=environment, capture_output=True, text=True
        )
        assert (result.returncode == 0) == succeeds, result.stderr
        return self.log_path.read_text() if succeeds else result.stderr

    def create_file(self, path):
        file = self.checkout / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("user data")
        return file

    def bump_torch_version(self, name):
        file = self.checkout / name
        file.write_text(file.read_text().replace("2.13", "2.99"))


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    sandbox.install_mocks("python3.11")
    return sandbox


def test_venv_is_built_once_with_the_pinned_torch(sandbox):
    assert "pip|install|torch==2.13.0|--editable|.[dev]" in sandbox.run_make("train")
    assert sandbox.run_make("test", "ARGS=-x") == "python|-m|pytest|--numprocesses=2|-x\n"


def test_english_fetches_only_what_is_missing(sandbox):
    calls = sandbox.run_make("english", "FAIL_ON=import en_core_web_lg")
    assert "-m|spacy|download|en_core_web_lg\npython|-m|data_prep|wikinews\n" in calls
    sandbox.create_file("data/wikinews/wikinews.txt")
    [_, training] = sandbox.run_make("english", "TEACHER=spacy:en_core_web_lg").splitlines()
    assert "--teacher|spacy:en_core_web_lg|--unlabeled|data/wikinews|" in training
    assert training.endswith("--out|runs/english|--resume")


def test_args_are_passed_without_expansion(sandbox):
    calls = sandbox.run_make("train", "ARGS=--out 'my $run'")
    assert calls.endswith("python|run.py|--mode|train|--out|my $run\n")


@pytest.mark.parametrize("tool", ["conda", "mamba", "micromamba"])
def test_conda_is_preferred_to_venv(sandbox, tool):
    sandbox.install_mocks(tool)
    prefix = sandbox.checkout.resolve() / ".envs/conda"
    assert f"{tool}|env|create|--prefix|{prefix}|--file|environment.yml" in sandbox.run_make("env")


def test_selected_installer_persists(sandbox):
    sandbox.install_mocks("conda")
    assert "-m|venv" in sandbox.run_make("env", "INSTALLER=venv")
    assert sandbox.run_make("env") == ""
    assert "env|create" in sandbox.run_make("env", "INSTALLER=conda")
    assert sandbox.run_make("env", "INSTALLER=venv") == ""
    assert (sandbox.checkout / ".envs/current").resolve().name == "venv"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("INSTALLER=conda", "found no conda"),
        ("INSTALLER=poetry", "INSTALLER=poetry is unknown"),
        ("PYTHON=python2", "no Python 3.11 with venv at PYTHON=python2"),
    ],
)
def test_unavailable_installer_is_named_in_the_error(sandbox, setting, message):
    assert message in sandbox.run_make("env", setting, succeeds=False)


def test_error_without_any_installer_lists_the_alternatives(tmp_path):
    error = Sandbox(tmp_path).run_make("train", succeeds=False)
    assert "micromamba" in error
    assert "install Python 3.11" in error


@pytest.mark.parametrize(
    "failure", ["KILL_ON=pip", "FAIL_ON=pip", "FAIL_ON=import graph_ner, torch, dgl, spacy"]
)
def test_incomplete_environment_is_rebuilt(sandbox, failure):
    sandbox.run_make("env", failure, succeeds=False)
    stale_file = sandbox.create_file(".envs/venv/stale_file")
    assert "-m|venv" in sandbox.run_make("env")
    assert not stale_file.exists()


def test_environment_is_rebuilt_after_an_interrupted_update(sandbox):
    sandbox.run_make("env")
    sandbox.bump_torch_version("pyproject.toml")
    sandbox.run_make("env", "KILL_ON=import graph_ner, torch, dgl, spacy", succeeds=False)
    assert "-m|venv" in sandbox.run_make("env")


def test_update_keeps_user_packages_even_after_a_failure(sandbox):
    sandbox.run_make("env")
    user_package = sandbox.create_file(".envs/venv/spacy-model")
    sandbox.bump_torch_version("pyproject.toml")
    sandbox.run_make("env", "FAIL_ON=pip", succeeds=False)
    assert "pip|install|torch" in sandbox.run_make("env")
    assert user_package.exists()


@pytest.mark.parametrize(
    ("installer", "expected_call"), [("venv", "-m|venv"), ("conda", "env|create")]
)
def test_new_torch_version_or_moved_checkout_triggers_a_rebuild(sandbox, installer, expected_call):
    sandbox.install_mocks("conda")
    sandbox.run_make("env", f"INSTALLER={installer}")
    sandbox.bump_torch_version("environment.yml")
    assert expected_call in sandbox.run_make("env")
    sandbox.checkout = sandbox.checkout.rename(sandbox.checkout.with_name("moved"))
    assert expected_call in sandbox.run_make("env")


def test_directories_that_make_did_not_create_are_kept(sandbox):
    files = [
        sandbox.create_file(f"{directory}/file")
        for directory in (".envs/conda", ".venv", "runs", "data")
    ]
    sandbox.install_mocks("conda")
    assert "was not created by make" in sandbox.run_make("env", succeeds=False)
    sandbox.run_make("env", "INSTALLER=venv")
    sandbox.run_make("clean")
    assert all(file.exists() for file in files)
    assert [path.name for path in (sandbox.checkout / ".envs").iterdir()] == ["conda"]
