"""Counts the words in each text."""

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        return [self.answer(request) for request in requests]

    def answer(self, request: pb_utils.InferenceRequest) -> pb_utils.InferenceResponse:
        (texts,) = request.inputs()
        counts = [[len(text.split())] for (text,) in texts.as_numpy()]
        return pb_utils.InferenceResponse([pb_utils.Tensor("count", np.array(counts, np.int64))])
