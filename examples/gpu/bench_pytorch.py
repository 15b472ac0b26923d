"""PyTorch: a forward and backward pass, whose gradients are computed on autograd's own thread."""

import torch

import lapmark as benchmark


@benchmark.register
@benchmark.option.unit(benchmark.kMicrosecond)
@benchmark.option.use_cuda_time()
def transformer_layer(state):
    layer = state.once(lambda: torch.nn.TransformerEncoderLayer(512, 8, batch_first=True).cuda().bfloat16())
    tokens = torch.randn(8, 512, 512, device="cuda", dtype=torch.bfloat16)
    for _ in state:
        layer(tokens).sum().backward()


if __name__ == "__main__":
    benchmark.main()
