"""One optimiser step, in bf16 where the processor has it, and replayed as a CUDA graph on a GPU."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pipeline.training.muon import Muon

# cuDNN and the optimiser allocate on first use, which a graph cannot record.
STEPS_BEFORE_CAPTURE = 3


def mixed_precision(device: torch.device) -> torch.autocast:
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native, cache_enabled=False)


class Step:
    def __init__(
        self,
        model: nn.Module,
        loss: Callable[[nn.Module, Tensor], Tensor],
        batch_size: int,
        weight_decay: float,
        decoupled: bool,
        turn_per_rate: float | None = None,
    ) -> None:
        self.device = next(model.parameters()).device
        self._model = model
        self._loss = loss
        self._on_gpu = self.device.type == "cuda"
        self._rate = torch.zeros((), device=self.device)
        self._samples = torch.zeros(batch_size, dtype=torch.long, device=self.device)
        self._last_loss = torch.zeros((), device=self.device)
        optimiser = torch.optim.AdamW if decoupled else torch.optim.Adam
        self._muon = Muon(model, turn_per_rate) if turn_per_rate else None
        turned = set(self._muon.momenta) if self._muon else set()
        others = [weight for name, weight in model.named_parameters() if name not in turned]
        self._optimiser = optimiser(
            others, lr=self._rate, weight_decay=weight_decay, fused=True, capturable=self._on_gpu
        )
        self._graph: torch.cuda.CUDAGraph | None = None
        self._taken = 0

    def __call__(self, samples: Tensor, learning_rate: float) -> Tensor:
        for rate in (self._rate, *(group["lr"] for group in self._optimiser.param_groups)):
            rate.fill_(learning_rate)
        self._samples.copy_(samples)
        self._taken += 1
        if not self._on_gpu:
            self._run()
        elif self._taken <= STEPS_BEFORE_CAPTURE:
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                self._run()
            torch.cuda.synchronize()
        else:
            if self._graph is None:
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph):
                    self._run()
            self._graph.replay()
            # The time budget is kept by the host's clock, so the host must not run ahead.
            torch.cuda.synchronize()
        return self._last_loss.clone()

    def _run(self) -> None:
        self._model.zero_grad(set_to_none=True)
        loss = self._loss(self._model, self._samples)
        loss.backward()
        self._optimiser.step()
        if self._muon:
            with mixed_precision(self.device):
                self._muon.step(self._rate)
        self._last_loss.copy_(loss.detach())

    def state(self) -> dict[str, Tensor]:
        moments = self._optimiser.state_dict()["state"]
        return {f"model/{key}": value for key, value in self._model.state_dict().items()} | {
            f"{index}/{key}": value for index, values in moments.items() for key, value in values.items()
        }

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            owner, key = name.split("/")
            groups.setdefault(owner, {})[key] = tensor
        self._model.load_state_dict(groups.pop("model"))
        moments = {int(index): values for index, values in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        # The fused optimiser needs each moment laid out as its parameter is, and the file keeps no layout.
        for parameter, values in self._optimiser.state.items():
            for key in ("exp_avg", "exp_avg_sq"):
                values[key] = torch.empty_like(parameter).copy_(values[key])
