"""How the layer is found, built and loaded. A function stands in for torch_ops/, which takes minutes to compile."""

import ctypes
import re

import pytest
import torch

from vktune._native import Installation, find_installation
from vktune.torch import _layer

SOURCE = 'extern "C" [[gnu::visibility("default")]] int origin() { return 7; }\n'


@pytest.fixture
def installation(tmp_path, monkeypatch):
    small = Installation(tmp_path / "installed", tmp_path / "installed")
    library = find_installation().library
    for folder in ("lib", "torch_ops"):
        (small.sources / folder).mkdir(parents=True)
    (small.binaries / "lib" / library.name).symlink_to(library)
    (small.sources / "torch_ops/origin.cpp").write_text(SOURCE)
    monkeypatch.setattr(_layer, "find_installation", lambda: small)
    monkeypatch.setenv("VKTUNE_CACHE", str(tmp_path / "cache"))
    return small


@pytest.fixture
def ready(installation):
    return _layer.add_ready_layer(installation)


def load():
    """Returns the path of the layer that was loaded."""
    before = set(torch.ops.loaded_libraries)
    _layer.load_layer()
    (path,) = torch.ops.loaded_libraries - before
    assert ctypes.CDLL(path).origin() == 7
    return path


def pretend(monkeypatch, version=None, commit=None, settings=None, old_abi=False):
    if version:
        monkeypatch.setattr(torch, "__version__", version.format(torch.__version__.partition("+")[0]))
    if commit:
        monkeypatch.setattr(torch.version, "git_version", commit)
    if settings:
        others = re.sub(rf"\b({'|'.join(settings)})=\w+, ", "", torch.__config__.show())
        shown = others + ", ".join(f"{name}={value}" for name, value in settings.items())
        monkeypatch.setattr(torch.__config__, "show", lambda: shown)
    if old_abi:
        monkeypatch.setattr(torch, "compiled_with_cxx11_abi", lambda: False)


def test_a_ready_layer_needs_neither_a_compiler_nor_a_cache(ready, monkeypatch):
    monkeypatch.setenv("CXX", "/bin/false")
    monkeypatch.setenv("VKTUNE_CACHE", str(ready / "below-a-file"))
    assert load() == str(ready)


@pytest.mark.parametrize(
    "build",
    [
        {"version": "{}+cpu", "settings": {"USE_CUDA": "0", "USE_NCCL": "OFF"}},
        {"version": "{}+rocm7.2", "settings": {"USE_CUDA": "OFF", "USE_ROCM": "ON"}},
        {"settings": {"USE_OPENMP": "1"}},
    ],
)
def test_a_ready_layer_serves_the_builds_of_its_release_for_other_devices(build, ready, monkeypatch):
    pretend(monkeypatch, **build)
    assert load() == str(ready)


@pytest.mark.parametrize(
    "build",
    [
        {"version": "9.0.0"},
        {"commit": "of a fork"},
        {"settings": {"USE_GLOG": "ON"}},
        {"settings": {"USE_OPENMP": "OFF"}},
        {"old_abi": True},
    ],
)
def test_any_other_pytorch_gets_a_layer_of_its_own(build, ready, tmp_path, monkeypatch):
    pretend(monkeypatch, **build)
    assert load().startswith(str(tmp_path / "cache"))


def test_a_ready_layer_of_other_sources_is_not_loaded_but_replaced(installation, ready, tmp_path):
    (installation.sources / "torch_ops/origin.cpp").write_text(SOURCE + "// changed\n")
    assert load().startswith(str(tmp_path / "cache"))
    replacement = _layer.add_ready_layer(installation)
    assert list(installation.layers.glob("*.so")) == [replacement] != [ready]


def test_a_ready_layer_that_does_not_load_is_compiled_or_explained(ready, tmp_path, monkeypatch):
    _layer._run_compiler(["-shared", "-fPIC", "-xc++", "-", "-o", str(ready)], "int lost(); int f() { return lost(); }")
    with monkeypatch.context() as patch, pytest.raises(ImportError, match="(?s)needs a C.*undefined symbol: .*lost"):
        patch.setenv("CXX", "absent-compiler")
        load()
    assert load().startswith(str(tmp_path / "cache"))


def test_with_no_compiler_the_import_names_the_releases_that_need_none(ready, monkeypatch):
    release = torch.__version__.partition("+")[0]
    pretend(monkeypatch, version="9.0.0")
    monkeypatch.setenv("CXX", "absent-compiler")
    with pytest.raises(ImportError, match=rf"(?s)needs a C\+\+20 compiler.*ready built for .* {release}"):
        load()


@pytest.mark.parametrize(
    "damage", [lambda content: content[:4096], lambda content: b"", lambda content: b"!" + content[1:]]
)
def test_a_damaged_layer_is_compiled_again_and_never_loaded(damage, installation):
    cached = _layer._find_or_build(installation)
    cached.write_bytes(damage(cached.read_bytes()))
    assert load() == str(cached)


def test_a_cache_that_cannot_be_written_is_named(installation, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ImportError, match=f"VKTUNE_CACHE.*{tmp_path}"):
        load()


def test_the_layer_is_compiled_from_the_installation_whatever_the_current_folder_holds(
    installation, tmp_path, monkeypatch
):
    (tmp_path / "torch_ops").mkdir()
    (tmp_path / "torch_ops/origin.cpp").write_text("#error\n")
    monkeypatch.chdir(tmp_path)
    load()
