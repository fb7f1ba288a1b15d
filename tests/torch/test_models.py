"""Pretrained models from the Hugging Face hub, and Keras on the PyTorch back end."""

import pytest

from tests.torch.helpers import assert_blames, assert_healthy, fork_server

GENERATION = """
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2", padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    gpt = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    prompts = tokenizer(["The recorder", "A long time ago, in"], padding=True, return_tensors="pt")
    torch.manual_seed(0)
    for options in ({"do_sample": True, "top_p": 0.9}, {"num_beams": 2, "min_new_tokens": 4}):
        print(tokenizer.batch_decode(gpt.generate(**prompts, max_new_tokens=6, **options)))
    del gpt
"""

FINE_TUNING = """
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.manual_seed(0)
    name = "distilbert/distilbert-base-uncased"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name).train()
    model.distilbert.embeddings.requires_grad_(False)

    class Activation(torch.nn.GELU):
        def forward(self, x):
            return super().forward(x) * (1 - x.abs().mean() / limit).sqrt()  # origin

    model.distilbert.transformer.layer[4].ffn.activation = Activation()
    batch = tokenizer(["a fine film", "dull, and far too long"], padding=True, return_tensors="pt")
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5)
    for step in range(3):
        limit = 1e-3 if step == {bad_step} else 1e3
        loss = model(**batch, labels=torch.tensor([1, 0])).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item().hex())
    del model
"""

KERAS = """
    import keras
    import numpy as np

    keras.utils.set_random_seed(0)

    def log_loss(truth, predicted):
        return -truth * keras.ops.log(predicted + {offset})  # origin

    layers = keras.layers
    stack = [layers.Dense(8), layers.BatchNormalization(), layers.Dense(1, "tanh")]
    model = keras.Sequential(stack)
    model.compile("adam", log_loss)
    x = np.random.default_rng(0).normal(size=(32, 4)).astype("float32")
    print(model.fit(x, np.ones((32, 1)), batch_size=8, epochs=2, verbose=0).history)
    print(model.predict(x, verbose=0).sum())
"""


@pytest.fixture(scope="module")
def run():
    preload = (
        "keras transformers.models.gpt2.modeling_gpt2 transformers.models.auto.tokenization_auto"
    )
    with fork_server("torch_models", KERAS_BACKEND="torch", TEST_PRELOAD=preload) as run:
        yield run


@pytest.mark.parametrize(
    "source",
    [GENERATION, FINE_TUNING.format(bad_step=None), KERAS.format(offset=2)],
    ids=["distilgpt2", "distilbert", "keras"],
)
def test_a_real_model_is_healthy_and_unchanged(run, script, runs, source):
    program = script(source)
    assert run(program, runs).stdout == run(program).stdout
    assert_healthy(runs)


def test_a_fault_deep_in_distilbert_is_named_with_its_module(run, script, runs):
    program = script(FINE_TUNING.format(bad_step=1))
    run(program, runs)
    origin = assert_blames(runs, program)
    assert (origin["module"], origin["step"]) == (
        "distilbert.transformer.layer.4.ffn.activation",
        1,
    )


def test_a_keras_loss_is_blamed(run, script, runs):
    program = script(KERAS.format(offset=0))
    run(program, runs)
    assert_blames(runs, program)
