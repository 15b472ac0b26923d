"""Regenerate csrc/cuda/kernels.ptx from kernels.cu. Needs the `test` extra, which brings NVRTC 12.0.

That release is the oldest one supported, and newer ones write PTX that CUDA 12 drivers reject.
"""

import ctypes
from importlib import metadata
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "csrc" / "cuda" / "kernels.cu"
PTX = SOURCE.with_suffix(".ptx")


def compile_ptx() -> str:
    package = metadata.distribution("nvidia-cuda-nvrtc-cu12")
    folder = Path(package.locate_file("nvidia/cuda_nvrtc/lib"))
    ctypes.CDLL(str(folder / "libnvrtc-builtins.so.12.0"))
    nvrtc = ctypes.CDLL(str(folder / "libnvrtc.so.12"))
    program = ctypes.c_void_p()

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), SOURCE.read_bytes(), SOURCE.name.encode(), 0, None, None)
    if nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"--gpu-architecture=compute_50")):
        raise SystemExit(fetch("ProgramLog"))
    return fetch("PTX")


if __name__ == "__main__":
    PTX.write_text(compile_ptx())
