"""Usage: manylinux.py FOLDER. Fits a wheel's native files to old systems, and prints the tag that auditwheel grants."""

import json
import struct
import subprocess
import sys
import tempfile
import zipfile
from io import BytesIO
from itertools import pairwise
from pathlib import Path

from elftools.elf.elffile import ELFFile

# The newest versions of symbols that manylinux_2_28 promises.
PROMISED = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}
# The process has loaded these before the layer.
PYTORCH_LIBRARIES = {"libc10.so", "libtorch_cpu.so"}
ANY_VERSION = 1  # VER_NDX_GLOBAL


def is_too_new(version: str) -> bool:
    family, _, number = version.partition("_")
    return family in PROMISED and number[0].isdigit() and tuple(map(int, number.split("."))) > PROMISED[family]


def exports_of(library: Path) -> set[str]:
    symbols = ELFFile(BytesIO(library.read_bytes())).get_section_by_name(".dynsym").iter_symbols()
    return {each.name for each in symbols if each["st_shndx"] != "SHN_UNDEF"}


def accept_backports(library: Path, backports: set[str]) -> None:
    """Stops a ready-made library from asking for a newer system, if the backports have all that it takes from one.

    patchelf can clear the version of a symbol, but leaves the library's own demand for it, which the loader enforces.
    """
    content = bytearray(library.read_bytes())
    elf = ELFFile(BytesIO(content))
    symbols, versions, demands = map(elf.get_section_by_name, (".dynsym", ".gnu.version", ".gnu.version_r"))
    indices = memoryview(versions.data()).cast("H")
    # The demands are linked lists of versions, one for each provider. Those that go need only be skipped.
    head = demands["sh_offset"]
    for provider, entries in demands.iter_versions():
        kept, place = [], head + provider["vn_aux"]
        for entry in entries:
            users = [number for number, index in enumerate(indices) if index == entry["vna_other"]]
            if is_too_new(entry.name) and all(symbols.get_symbol(number).name in backports for number in users):
                for number in users:
                    struct.pack_into("<H", content, versions["sh_offset"] + 2 * number, ANY_VERSION)
            else:
                kept.append(place)
            place += entry["vna_next"]
        struct.pack_into("<HII", content, head + 2, len(kept), provider["vn_file"], kept[0] - head)  # vn_cnt to vn_aux
        for place, following in pairwise([*kept, kept[-1]]):
            struct.pack_into("<I", content, place + 12, following - place)  # vna_next
        head += provider["vn_next"]
    library.write_bytes(content)


def granted_tag(folder: Path) -> str:
    """auditwheel reads only wheels, and a wheel's name holds its tag, so it is shown a draft."""
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft-0-py3-none-linux_x86_64.whl")
        with zipfile.ZipFile(draft, "w") as archive:
            for path in filter(Path.is_file, folder.rglob("*")):
                archive.write(path, path.relative_to(folder))
            archive.writestr("draft-0.dist-info/RECORD", "".join(f"{name},,\n" for name in archive.namelist()))
        report = json.loads(subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", draft]))
    if report["unsupported_isa"] or report["external_libs"].keys() - PYTORCH_LIBRARIES:
        return "linux_x86_64"
    tag: str = report["sym_tag"]
    # Nothing is tested on a system that is older still.
    is_older = tag.startswith("manylinux_") and tuple(map(int, tag.split("_")[1:3])) < PROMISED["GLIBC"]
    return "manylinux_2_28_x86_64" if is_older else tag


def main(folder: Path) -> None:
    libraries = folder / "lib" / "vktune"
    backports = exports_of(libraries / "libvktune-backports.so")
    for library in libraries.glob("lib*.so*"):
        accept_backports(library, backports)
    print(granted_tag(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
