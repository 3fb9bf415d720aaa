"""Let a small local language model label a project, on a budget of tokens.

python examples/llm_oracle.py [MODEL] [TOKENS]

The texts are the bundled, model-written support messages. The project is made in llm-project/ and
logs each answer as model-labelled. Run this again to go on, or review it with `activegp label`.

A model this small gets about half of these messages wrong, and the estimate measures only agreement
with it. For real work, put a stronger one in `oracle`.
"""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from activegp import ProjectLearner

NAME = sys.argv[1] if len(sys.argv) > 1 else "google/flan-t5-base"
BUDGET = float(sys.argv[2]) if len(sys.argv) > 2 else 5000
PROJECT = Path("llm-project")
TOPICS = ["account", "billing", "delivery", "feedback", "returns", "technical"]  # a token each


def activegp(*arguments):
    subprocess.run([sys.executable, "-m", "activegp", *map(str, arguments)], check=True)


def prompt(text):
    return f"{text}\n\nWhich department should answer this customer: {', '.join(TOPICS)}?"


if not PROJECT.exists():
    messages = files("activegp") / "data" / "support_messages.csv"
    activegp("init", messages, "--project", PROJECT, "--no-labels", "--classes", ",".join(TOPICS))

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForSeq2SeqLM.from_pretrained(NAME, use_safetensors=True)
answers = [tokenizer(topic).input_ids[0] for topic in TOPICS]
prompts = [tokenizer(prompt(text)).input_ids for text in ProjectLearner(PROJECT).texts]


@torch.inference_mode()
def oracle(rows):
    """Yield the topic that the model would say first. Each is saved before the next."""
    start = torch.tensor([[model.config.decoder_start_token_id]])
    for row in rows:
        logits = model(torch.tensor([prompts[row]]), decoder_input_ids=start).logits
        yield TOPICS[logits[0, 0, answers].argmax()]


learner = ProjectLearner(PROJECT, model=NAME, prices=[len(tokens) for tokens in prompts])
learner.run(oracle, budget=BUDGET, batch_size=20)
learner.estimate()  # which the project keeps for `status`
activegp("status", PROJECT)
