"""What runs at a site: the CNN–LSTM, local training, the ClientApp and prediction."""

from runs.privacy import silence_flower

silence_flower()
