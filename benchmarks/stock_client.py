"""The client of a stock Flower app. `benchmarks.deployment` sends it to the nodes in a bundle."""

import pickle
from pathlib import Path

import torch
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from plain import PlainNetwork, train_locally, validation_loss

app = ClientApp()


def received(message, context):
    candidate, inputs, labels = pickle.loads(Path(context.node_config["rows"]).read_bytes())
    model = PlainNetwork(candidate, inputs.shape[1])
    model.load_state_dict(message.content["arrays"].to_torch_state_dict())
    return model, torch.tensor(inputs), torch.tensor(labels)


@app.train()
def train(message, context):
    model, inputs, labels = received(message, context)
    train_locally(model, inputs, labels, epochs=2)
    reply = {"arrays": ArrayRecord(model.state_dict()), "metrics": MetricRecord({"num-examples": len(labels)})}
    return Message(RecordDict(reply), reply_to=message)


@app.evaluate()
def evaluate(message, context):
    model, inputs, labels = received(message, context)
    metrics = MetricRecord({"loss": validation_loss(model, inputs, labels), "num-examples": len(labels)})
    return Message(RecordDict({"metrics": metrics}), reply_to=message)
