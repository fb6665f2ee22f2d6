"""Our private study's CNN–LSTM as Opacus would train it: alone, on pooled rows, with Poisson sampling."""

import warnings

import torch
from opacus import PrivacyEngine
from opacus.layers import DPLSTM
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.plain import PlainNetwork
from learners.private.inputs import from_schema
from learners.private.network import CANDIDATE

EPOCHS, BATCHES, LEARNING_RATE, CLIP = 5, 12, 0.03, 1.0


def opacus_auc(case, epsilon):
    """In its favour, all of the budget goes on training, and the inputs are standardised without noise."""
    torch.manual_seed(case.seed)
    training, columns = case.sides["training"], from_schema(case.schema)
    inputs, test = (
        torch.tensor(columns.transform(own.values)[:, : len(columns.columns)]).float() for own in (training, case.test)
    )
    mean, spread = inputs.mean(0), inputs.std(0).clamp(min=0.1)
    model = PlainNetwork(CANDIDATE, inputs.shape[1])
    model.lstm = DPLSTM(CANDIDATE.filters, CANDIDATE.hidden, batch_first=True)
    rows = TensorDataset((inputs - mean) / spread, torch.tensor(training.labels).long())
    with warnings.catch_warnings(action="ignore"):
        model, optimizer, batches = PrivacyEngine(accountant="rdp").make_private_with_epsilon(
            module=model,
            optimizer=torch.optim.Adam(model.parameters(), LEARNING_RATE),
            data_loader=DataLoader(rows, batch_size=len(rows) // BATCHES + 1),
            target_epsilon=epsilon,
            target_delta=1e-6,
            epochs=EPOCHS,
            max_grad_norm=CLIP,
        )
        for _ in range(EPOCHS):
            for batch, labels in batches:
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(batch), labels).backward()
                optimizer.step()
    with torch.no_grad():
        return case.auc(model.eval()((test - mean) / spread).diff().numpy()[:, 0])
