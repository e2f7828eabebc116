"""From a kernel's text to a function, through a cache in memory and one in the user's cache folder."""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm

from robustcheck.errors import InputError
from robustcheck.models.files import write_file

MOST_ENTRIES = 500  # on disk, of about 10 kB each
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
_LOCK = threading.RLock()


class Host(NamedTuple):
    """This processor. `width` runs share a block: two vector registers, which hide each other's latency."""

    name: str
    features: str
    width: int
    fused: bool


@cache
def host() -> Host:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    present = features.split(",")
    width = 16 if "+avx512f" in present else 8 if "+avx2" in present else 4
    fused = "+fma" in present or llvm.get_process_triple().startswith(("aarch64", "arm64"))
    if "+avx512f" in present:
        features += ",-prefer-256-bit"
    return Host(llvm.get_host_cpu_name(), features, width, fused)


def _machine() -> llvm.TargetMachine:
    # On x86 the small code model reaches constants directly; `compiled` keeps all sections adjacent for it.
    near = llvm.get_process_triple().startswith("x86_64") and os.name == "posix"
    model = {"reloc": "pic", "codemodel": "small"} if near else {}
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(host().name, host().features, opt=2, jit=True, **model)


def machine_code(text: str) -> bytes:
    """An object file. The text is vectorised already, so only the cheapest passes run."""
    machine, module = _machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1)))
    return machine.emit_object(module)


def cache_folder() -> Path:
    if chosen := os.environ.get("ROBUSTCHECK_CACHE"):
        return Path(chosen) / "kernels"
    from platformdirs import user_cache_path

    return user_cache_path("robustcheck") / "kernels"


def cached_code(text: str) -> bytes:
    """The object file of a kernel. An entry is a checksum and the code; any fault only costs a compilation."""
    recipe = (llvmlite.__version__, llvm.get_process_triple(), host(), text)
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()

    def seal(code: bytes) -> bytes:
        return hashlib.sha256(key.encode() + code).digest()

    with suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
        entry = (cache_folder() / f"{key}.kernel").read_bytes()
        if entry[:32] == seal(entry[32:]):
            return entry[32:]
    code = machine_code(text)
    with suppress(OSError, RuntimeError, InputError):
        (folder := cache_folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
        write_file(folder / f"{key}.kernel", seal(code) + code)
        if len(entries := list(folder.glob("*.kernel"))) > MOST_ENTRIES:
            for path in sorted(entries, key=os.path.getmtime)[: MOST_ENTRIES // 2]:
                path.unlink(missing_ok=True)
    return code


@lru_cache(maxsize=64)
def _loaded(text: str, on_disk: bool) -> Callable[[int, int, int], None]:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(cached_code(text) if on_disk else machine_code(text)))
    engine.finalize_object()
    function = _SIGNATURE(engine.get_function_address("kernel"))
    vars(function)["engine"] = engine  # The code lives as long as its engine.
    return function


def compiled(text: str, on_disk: bool = True) -> Callable[[int, int, int], None]:
    """The kernel as a function, which releases the interpreter's lock while it runs."""
    with _LOCK:
        host()
        return _loaded(text, on_disk)
