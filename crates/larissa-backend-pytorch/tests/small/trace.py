# /// script
# requires-python = ">=3.11"
# dependencies = ["torch==2.15.0"]
# ///
"""Writes 1/model.pt, the model that this crate's tests load."""

import io
import zipfile
from pathlib import Path

import torch


class Small(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.table = torch.nn.Embedding(5, 4)

    def forward(self, ids: torch.Tensor, extras: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        vectors = self.table(ids)
        # One output overwrites an input, and the other is not contiguous.
        return extras["offset"].add_(vectors.sum(1)), vectors.transpose(1, 2)


if __name__ == "__main__":
    torch.manual_seed(0)
    example = (torch.zeros(2, 3, dtype=torch.int64), {"offset": torch.zeros(2, 4)})
    saved = io.BytesIO()
    with torch.no_grad():
        torch.jit.save(torch.jit.trace(Small().eval(), example, check_trace=False), saved)
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(Path(__file__).parent / "1" / "model.pt", "w") as kept:
        for member in whole.infolist():
            # Debug records hold the paths of the machine that traced the model.
            if not member.filename.endswith(".debug_pkl"):
                kept.writestr(member, whole.read(member))
