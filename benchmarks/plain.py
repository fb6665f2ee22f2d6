"""The CNN–LSTM and FedAvg as anyone would write them with torch.nn. The tests use it as their reference."""

import multiprocessing
import os
import time
from copy import copy
from statistics import median

import torch
from torch import nn


class PlainNetwork(nn.Module):
    def __init__(self, candidate, steps):
        super().__init__()
        self.candidate = c = candidate
        self.convolutions, channels = nn.ModuleList(), 1
        for _ in range(c.conv_layers):
            self.convolutions.append(nn.Conv1d(channels, c.filters, c.kernel, padding="same"))
            channels = c.filters
        self.pool = c.pool if c.conv_layers else 1
        if c.dense:
            self.dense, channels = nn.Linear(channels, c.dense), c.dense
        if c.lstm:
            self.lstm = nn.LSTM(channels, c.hidden, batch_first=True)
        else:
            self.connected = nn.Linear(-(-steps // self.pool) * channels, c.hidden)
        self.dropout = nn.Dropout(c.dropout)
        self.output = nn.Linear(c.hidden, 2)

    def forward(self, records, mask=None):
        x = records[:, None]
        for convolution in self.convolutions:
            x = convolution(x).relu()
        if self.pool > 1:
            x = nn.functional.max_pool1d(x, self.pool, ceil_mode=True)
        x = x.mT
        if self.candidate.dense:
            x = self.dense(x).relu()
        if self.candidate.lstm:
            states = self.lstm(x)[0]
            x = states.sum(dim=1) if self.candidate.readout == "sum" else states[:, -1]
        else:
            x = self.connected(x.flatten(1)).relu()
        return self.output(self.dropout(x) if mask is None else x * mask)


def train_locally(model, inputs, labels, epochs):
    optimizer = torch.optim.Adam(model.parameters(), lr=model.candidate.learning_rate)
    model.train()
    for _ in range(epochs):
        for rows in torch.randperm(len(labels)).split(model.candidate.batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
            optimizer.step()


def validation_loss(model, inputs, labels):
    with torch.no_grad():
        return nn.functional.cross_entropy(model.eval()(inputs), labels).item()


def plain_fedavg(training):
    """One candidate on one fold. Gives the validation loss."""
    torch.set_num_threads(1)
    sites = [tuple(map(torch.from_numpy, site)) for site in training.sites]
    model = PlainNetwork(training.candidate, sites[0][0].shape[1])
    shared = {name: value.clone() for name, value in model.state_dict().items()}
    rows = sum(len(labels) for _, labels in sites)
    for _ in range(training.rounds):
        total = {name: torch.zeros_like(value) for name, value in shared.items()}
        for inputs, labels in sites:
            model.load_state_dict(shared)
            train_locally(model, inputs, labels, training.epochs)
            for name, value in model.state_dict().items():
                total[name] += value * (len(labels) / rows)
        shared = total
    model.load_state_dict(shared)
    return validation_loss(model, *map(torch.from_numpy, training.validation))


def time_on_all_cores(train, trainings):
    """Seconds and the median loss. Start-up is left out: every process has loaded torch and trained once."""
    cores, warm_up = len(os.sched_getaffinity(0)), copy(trainings[0])
    warm_up.rounds, warm_up.sites = 1, [(inputs[:64], labels[:64]) for inputs, labels in warm_up.sites[:1]]
    warm_up.validation = warm_up.sites[0]
    threads = torch.get_num_threads()
    train(warm_up)  # here a fault is raised, while the pool would start its processes again for ever
    torch.set_num_threads(threads)
    with multiprocessing.get_context("spawn").Pool(cores, train, [warm_up]) as pool:
        while len(set(pool.map(_process_id, range(cores), chunksize=1))) < cores:
            pass
        started = time.perf_counter()
        losses = pool.map(train, trainings, chunksize=1)
        return time.perf_counter() - started, median(losses)


def _process_id(_):
    time.sleep(0.2)
    return os.getpid()
