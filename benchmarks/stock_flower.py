"""One training as Flower's quickstart does it: its FedAvg strategy under `run_simulation`."""

import torch
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp
from flwr.serverapp.strategy import FedAvg
from flwr.simulation import run_simulation

from benchmarks.plain import PlainNetwork, train_locally, validation_loss
from runs.privacy import NO_ACCELERATOR_PROBE, home_outside_any_cloud


def stock_fedavg(training):
    steps, clients = training.sites[0][0].shape[1], len(training.sites)
    client, server, losses = ClientApp(), ServerApp(), []

    @client.train()
    def train(message, context):
        inputs, labels = map(torch.tensor, training.sites[context.node_config["partition-id"]])
        model = PlainNetwork(training.candidate, steps)
        model.load_state_dict(message.content["arrays"].to_torch_state_dict())
        train_locally(model, inputs, labels, training.epochs)
        reply = {
            "arrays": ArrayRecord(model.state_dict()),
            "metrics": MetricRecord({"num-examples": len(labels)}),
        }
        return Message(RecordDict(reply), reply_to=message)

    @server.main()
    def main(grid, context):
        model = PlainNetwork(training.candidate, steps)
        strategy = FedAvg(fraction_evaluate=0.0, min_train_nodes=clients, min_available_nodes=clients)
        result = strategy.start(grid, ArrayRecord(model.state_dict()), num_rounds=training.rounds)
        model.load_state_dict(result.arrays.to_torch_state_dict())
        losses.append(validation_loss(model, *map(torch.from_numpy, training.validation)))

    backend = {
        "client_resources": {"num_cpus": 1, "num_gpus": 0.0},
        "init_args": {"resources": NO_ACCELERATOR_PROBE, "include_dashboard": False, "log_to_driver": False},
    }
    with home_outside_any_cloud():
        run_simulation(server, client, num_supernodes=clients, backend_config=backend)
    return losses[0]
