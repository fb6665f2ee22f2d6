"""The stacked network against torch.nn, and a stacked round against torch.optim.Adam under Flower's strategies."""

import numpy as np
import pytest
import torch
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.serverapp.strategy import FedAdam, FedAvg

from benchmarks.plain import PlainNetwork
from conf.reading import Data
from data.loading import load
from data.site import Site
from data.splitting import Split
from evaluation.summary import training_sums
from learners.cnn_lstm.kernels import fastest_products, small_models
from learners.cnn_lstm.network import Network
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.stack import Stack, layer_tensors, log_odds
from learners.cnn_lstm.training import LocalModel, LocalTraining, train_round
from learners.contract import Training
from runs.arrays import add_up
from runs.seeds import digest, stream
from server.federation import SimulatedFederation
from server.simulation.grid import SimulatedGrid
from server.simulation.workers import InProcess
from tests.support import candidate, settings


def parameters_by_layer(model):
    """torch.nn's parameters in the order of each of our matrices' columns."""
    layers = {f"conv{i}": [c.weight.permute(0, 2, 1), c.bias] for i, c in enumerate(model.convolutions)}
    if model.candidate.dense:
        layers["dense"] = [model.dense.weight, model.dense.bias]
    if model.candidate.lstm:
        layers["lstm"] = [model.lstm.weight_hh_l0, model.lstm.weight_ih_l0, model.lstm.bias_ih_l0]
    else:
        layers["connected"] = [model.connected.weight, model.connected.bias]
    return layers | {"output": [model.output.weight, model.output.bias]}


def flat(model):
    matrices = [torch.cat([p.reshape(len(p), -1) for p in parts], 1) for parts in parameters_by_layer(model).values()]
    return torch.cat([matrix.flatten() for matrix in matrices]).detach().numpy()


def reference(network, weights):
    model = PlainNetwork(network.candidate, network.steps).to(torch.as_tensor(weights).dtype)
    with torch.no_grad():
        for name, parts in parameters_by_layer(model).items():
            columns = torch.tensor(network.layers(weights)[name]).split([part[0].numel() for part in parts], dim=1)
            for part, values in zip(parts, columns, strict=True):
                part.copy_(values.reshape(part.shape))
        if network.candidate.lstm:
            model.lstm.bias_hh_l0.zero_().requires_grad_(False)  # the paper's LSTM has one bias
    return model


def random_network(generator):
    choices = {"kernel": [1, 2, 3, 5], "pool": [1, 2, 3], "readout": ["last", "sum"], "conv_layers": [0, 1, 1, 2, 3]}
    choices |= {"dense": [0, 3], "lstm": [True, True, False], "hidden": [1, 5], "filters": [1, 4]}
    drawn = {name: options[generator.integers(len(options))] for name, options in choices.items()}
    return Network(candidate(**drawn), int(generator.integers(1, 9)))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seed", range(60))
def test_outputs_and_gradients_match_torch_nn(seed):
    generator = np.random.default_rng(seed)
    network, models, rows = random_network(generator), 3, 7
    weights = generator.normal(0, 0.5, (models, network.size))
    # Answers of ±1 tie in the pooling windows, where the gradient must not be counted twice.
    shape = (network.steps, models, rows)
    inputs = torch.tensor(generator.choice([-1.0, 1.0], shape) if seed % 2 else generator.normal(size=shape))
    labels = torch.tensor(generator.integers(2, size=(models, rows)))
    mask = torch.tensor(2.0 * (generator.random((models, network.candidate.hidden, rows)) < 0.5))
    shares = torch.tensor(generator.random((models, rows)))
    with small_models():
        stack = Stack(network, layer_tensors(network, weights, torch.device("cpu")))
        logits = stack.forward(inputs, mask)
        stack.backward(logits, labels.double(), shares)
    for m in range(models):
        model = reference(network, weights[m])
        expected = model(inputs[:, m].T, mask[m].T)
        (torch.nn.functional.cross_entropy(expected, labels[m], reduction="none") @ shares[m]).backward()
        np.testing.assert_allclose(logits[m].T, expected.detach(), atol=1e-12)
        for parameter in model.parameters():
            parameter.data = parameter.grad if parameter.requires_grad else parameter.data
        np.testing.assert_allclose(torch.cat([g[m].flatten() for g in stack.gradients]), flat(model), atol=1e-11)


def test_the_largest_network_keeps_float32_precision():
    generator = np.random.default_rng(0)
    network = Network(candidate(filters=32, hidden=64), 25)
    weights, inputs = network.initial_weights(generator), generator.normal(size=(600, 25))
    logits = reference(network, weights.astype(float)).eval()(torch.tensor(inputs)).detach().numpy()
    np.testing.assert_allclose(log_odds(network, weights, inputs), logits[:, 1] - logits[:, 0], atol=2e-5)


def test_fast_products_are_float32_and_leave_torch_as_it_was():
    before = torch.backends.mkldnn.matmul.fp32_precision, torch.get_num_threads()
    a, b = torch.randn(15, 256, 97), torch.randn(15, 97, 32)
    with small_models(), fastest_products(10**9):
        product = torch.bmm(a, b)
    assert (product.double() - a.double() @ b.double()).abs().max() < 1e-4
    assert (torch.backends.mkldnn.matmul.fp32_precision, torch.get_num_threads()) == before


def test_a_step_keeps_every_tensor_on_the_chosen_device():
    # The meta device computes nothing, but like a GPU it refuses to mix with tensors on the CPU.
    network, meta = Network(candidate(conv_layers=2, pool=2, dense=3), 7), torch.device("meta")
    with small_models():
        stack = Stack(network, layer_tensors(network, np.zeros((2, network.size), "f"), meta))
        logits = stack.forward(torch.empty(7, 2, 4, device=meta), torch.empty(2, 5, 4, device=meta))
        stack.backward(logits, *torch.empty(2, 2, 4, device=meta))
    assert {tensor.device for tensor in (logits, *stack.gradients)} == {meta}


def train_separately(local, start, member, inputs, labels, offsets):
    model = reference(local.network, start)
    anchors = [parameter.detach().clone() for parameter in model.parameters()]
    optimizer = torch.optim.Adam(model.parameters(), lr=model.candidate.learning_rate)
    batches = local.batches(member)
    assert sorted(batches[batches >= 0]) == sorted(np.tile(member.rows, member.epochs))
    class_weights = torch.tensor(local.class_weights, dtype=anchors[0].dtype)
    for batch, kept in zip(batches, local.kept(member, *batches.shape), strict=True):
        rows = batch[batch >= 0]
        mask = torch.tensor(kept[:, : len(rows)].T, dtype=anchors[0].dtype) / (1 - model.candidate.dropout)
        logits = model(torch.tensor(inputs[rows]), mask)
        logits = logits + torch.tensor(np.c_[np.zeros(len(rows)), offsets[rows]], dtype=logits.dtype)
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels[rows]).long(), weight=class_weights)
        drift = sum(((p - anchor) ** 2).sum() for p, anchor in zip(model.parameters(), anchors, strict=True))
        optimizer.zero_grad()
        (loss + local.proximal_mu / 2 * drift).backward()
        optimizer.step()
    return flat(model)


@pytest.mark.parametrize("seed", range(8))
def test_stacking_changes_no_models_training(seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("learners.cnn_lstm.training.STACK_FLOATS", 8000)  # several stacks
    generator = np.random.default_rng(seed)
    network = Network(candidate(dropout=0.3 * (seed % 3 > 0), pool=2, readout=["last", "sum"][seed % 2]), 6)
    local = LocalTraining(network, (0.7, 1.9), proximal_mu=0.5 * (seed > 3))
    inputs, labels = generator.normal(size=(90, 6)), generator.integers(2, size=90)
    offsets, epochs = generator.normal(size=90), [2, 1, 2, 2, 3, 2]
    rows = [generator.permutation(90)[:count] for count in (3, 41, 0, 16, 17, 1)]
    start = generator.normal(0, 0.3, (len(rows), network.size))
    trained = train_round(
        local, start, [LocalModel(r, epochs[i], stream(i)) for i, r in enumerate(rows)], inputs, labels, offsets
    )
    for i, own in enumerate(rows):
        expected = (
            train_separately(local, start[i], LocalModel(own, epochs[i], stream(i)), inputs, labels, offsets)
            if len(own)
            else start[i]
        )
        np.testing.assert_allclose(trained[i], expected, atol=1e-7)


def test_dropout_drops_its_share():
    local = LocalTraining(Network(candidate(dropout=0.3), 6))
    assert local.kept(LocalModel(np.arange(1), 1, stream()), 400, 50).mean() == pytest.approx(0.7, abs=0.005)


@pytest.mark.parametrize(("strategy", "flower"), [("fedavg", FedAvg), ("fedprox", FedAvg), ("fedadam", FedAdam)])
def test_rounds_over_unequal_sites_match_separate_clients_under_flower(strategy, flower):
    dataset = load(Data(name="demo", root="", rows=150))
    parts = {"a": range(7), "b": range(7, 110), "c": range(110, 150)}
    sites = [Site(name, dataset.schema, dataset.records[np.array(rows)]) for name, rows in parts.items()]
    split, grid = Split("all", 0, 2), SimulatedGrid(sites, InProcess())
    sums = add_up(training_sums(site, split) for site in sites)
    study = settings(
        "training=paper", f"federation.strategy={strategy}", "federation.proximal_mu=0.3", "federation.rounds=2"
    )
    trainer = Trainer(Training(SimulatedFederation(grid), study, dataset.schema, split, sums))
    job = trainer.job(candidate(dropout=0.2, batch_size=16, class_weights=True, inputs="items"), with_final=True)
    assert np.array(job.class_weights) * np.bincount(dataset.records.labels) == pytest.approx([75, 75])
    local = LocalTraining(job.network, job.class_weights, 0.3 * (strategy == "fedprox"))
    expected, strategies = job.weights.copy(), [flower() for _ in job.folds]

    for round_number in (1, 2):
        trainer.advance([job], round_number)
        key = digest(0, "all", round_number)
        for fold in job.folds:
            replies = []
            for node, site in enumerate(sites, start=2):
                records, folds = site.training(split)
                member = LocalModel(np.flatnonzero(folds != fold), 2, stream(key, fold, site.name))
                inputs = job.preprocessor.transform(records.values).astype(np.float32)
                weights = train_separately(local, expected[fold], member, inputs, records.labels, np.zeros(len(inputs)))
                content = {
                    "arrays": ArrayRecord([weights]),
                    "metrics": MetricRecord({"num-examples": len(member.rows)}),
                }
                replies.append(Message(RecordDict(content), reply_to=Message(RecordDict(), node, "train")))
            strategies[fold].current_arrays = {"0": expected[fold].copy()}
            expected[fold] = strategies[fold].aggregate_train(round_number, replies)[0].to_numpy_ndarrays()[0]
        np.testing.assert_allclose(job.weights, expected, atol=2e-4 if strategy == "fedadam" else 2e-5)
    assert job.rows_trained == 2 * 2 * (150 + 150)
