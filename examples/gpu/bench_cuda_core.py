"""cuda.core: it has no current stream, and none needs declaring."""

from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

import lapmark as benchmark

SOURCE = 'extern "C" __global__ void fill(float* values) { values[blockIdx.x * 256 + threadIdx.x] = 1; }'
COUNT = 1 << 24


@benchmark.register
@benchmark.option.use_cuda_time()
def cuda_core_fill(state):
    device = Device()
    device.set_current()
    stream = device.create_stream()
    program = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}"))
    kernel = state.once(lambda: program.compile("cubin").get_kernel("fill"))
    values = device.allocate(4 * COUNT, stream=stream)
    config = LaunchConfig(grid=COUNT // 256, block=256)
    for _ in state:
        launch(stream, config, kernel, values)
    state.bytes_processed = state.iterations * 4 * COUNT


if __name__ == "__main__":
    benchmark.main()
