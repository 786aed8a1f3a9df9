# /// script
# requires-python = ">=3.11"
# dependencies = ["torch==2.15.0", "transformers==5.27.1"]
# ///
"""Traces RoBERTa with a three-class head, and writes it into models/roberta."""

from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification

CHECKPOINT = "FacebookAI/roberta-base"
FOLDER = Path(__file__).parent / "models" / "roberta"
LENGTH = 256
SEED = 0


class Classifier(torch.nn.Module):
    """Takes tensors and returns a tensor, which is what tracing needs."""

    def __init__(self) -> None:
        super().__init__()
        # The checkpoint has no head, so the seed decides its weights.
        torch.manual_seed(SEED)
        self.roberta = AutoModelForSequenceClassification.from_pretrained(CHECKPOINT, num_labels=3)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.roberta(input_ids=input_ids, attention_mask=attention_mask).logits
        return logits


def export(model: Classifier, folder: Path) -> None:
    input_ids = torch.full((1, LENGTH), 100, dtype=torch.int32)
    # With no padding in the example, the trace could leave the mask out.
    attention_mask = (torch.arange(LENGTH) < LENGTH // 2).to(torch.int32).unsqueeze(0)
    example = (input_ids, attention_mask)
    with torch.no_grad():
        traced = torch.jit.trace(model.eval(), example, check_trace=False)  # type: ignore[no-untyped-call, unused-ignore]
    (folder / "1").mkdir(parents=True, exist_ok=True)
    traced.save(folder / "1" / "model.pt")


if __name__ == "__main__":
    export(Classifier(), FOLDER)
