# /// script
# requires-python = ">=3.11"
# dependencies = ["transformers==5.27.1", "tritonclient[http]==2.73.0"]
# ///
"""Prints the three scores that the served model gives a sentence."""

import argparse

import numpy as np
from transformers import AutoTokenizer
from tritonclient.http import InferenceServerClient, InferInput

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sentence")
parser.add_argument("--url", default="localhost:8000")
arguments = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
tokens = tokenizer([arguments.sentence], padding="max_length", truncation=True, max_length=256)
inputs = [
    InferInput(name, [1, 256], "INT32").set_data_from_numpy(np.array(tokens[key], np.int32))
    for name, key in (("input__0", "input_ids"), ("input__1", "attention_mask"))
]
with InferenceServerClient(arguments.url) as client:
    print(client.infer("roberta", inputs).as_numpy("output__0")[0])
