"""Times pickled trainings from standard input on Apple's pfl-research, in that library's own environment."""

import pickle
import sys

import torch
from pfl.aggregate.simulate import SimulatedBackend
from pfl.aggregate.weighting import WeightByDatapoints
from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
from pfl.data import FederatedDataset, get_user_sampler
from pfl.data.dataset import Dataset
from pfl.hyperparam import NNTrainHyperParams
from pfl.internal.ops import pytorch_ops
from pfl.metrics import Weighted
from pfl.model.pytorch import PyTorchModel

from benchmarks.plain import PlainNetwork, time_on_all_cores, validation_loss

# pfl takes any child process for a data loader, and leaves this unset there.
pytorch_ops.distributed = pytorch_ops.PyTorchDistributedContext()


class Network(PlainNetwork):
    def loss(self, inputs, labels):
        return torch.nn.functional.cross_entropy(self.train()(inputs), labels.long())

    def metrics(self, inputs, labels):
        return {"loss": Weighted(validation_loss(self, inputs, labels.long()) * len(labels), len(labels))}


def pfl_fedavg(training):
    torch.set_num_threads(1)
    candidate, sites = training.candidate, [tuple(map(torch.from_numpy, site)) for site in training.sites]

    def shuffled(site):
        order = torch.randperm(len(sites[site][1]))
        return Dataset([part[order] for part in sites[site]])

    network = Network(candidate, sites[0][0].shape[1])
    model = PyTorchModel(network, torch.optim.Adam, torch.optim.SGD(network.parameters(), lr=1.0))
    users = FederatedDataset(shuffled, get_user_sampler("minimize_reuse", list(range(len(sites)))))
    FederatedAveraging().run(
        NNAlgorithmParams(training.rounds, training.rounds + 1, train_cohort_size=len(sites), val_cohort_size=0),
        SimulatedBackend(users, users, [WeightByDatapoints()]),
        model,
        NNTrainHyperParams(
            local_num_epochs=training.epochs,
            local_learning_rate=candidate.learning_rate,
            local_batch_size=candidate.batch_size,
        ),
        send_metrics_to_platform=False,
    )
    return validation_loss(network, *map(torch.from_numpy, training.validation))


if __name__ == "__main__":
    print(*time_on_all_cores(pfl_fedavg, pickle.load(sys.stdin.buffer)))
