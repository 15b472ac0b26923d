import ctypes
from importlib import metadata
from pathlib import Path

import pytest
import simulator


@pytest.fixture(scope="session")
def cupti_includes(tmp_path_factory):
    """The compiler flags that find NVIDIA's headers."""
    try:
        packages = [metadata.distribution(name) for name in ("nvidia-cuda-cupti", "nvidia-cuda-runtime")]
    except metadata.PackageNotFoundError as error:
        pytest.skip(f"{error.name} is not installed")
    # CUPTI includes this without using it, and the real one needs the compiler's headers.
    folder = tmp_path_factory.mktemp("include")
    (folder / "builtin_types.h").touch()
    return [f"-I{folder}", *[f"-isystem{Path(each.locate_file('nvidia/cu13/include'))}" for each in packages]]


@pytest.fixture(scope="session")
def libcupti(libcuda, loaded_simulator, cupti_includes):
    """Loaded, so that it is found before a real one."""
    return ctypes.CDLL(str(simulator.build(libcuda.parent, *cupti_includes, libcuda, name="libcupti.so.13")))


@pytest.fixture
def gpu(libcupti, sim):
    """The simulated GPU with its CUPTI, which every test must leave as it found it."""
    from lapmark.cuda.cupti import library

    yield sim
    library.version.cache_clear()
    assert (sim["cupti_attached"], sim["tracing"], sim["sampling_objects"]) == (0, 0, 0)
