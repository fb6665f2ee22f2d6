"""The CNN–LSTM: its layers, local training, federated rounds and the search for its settings."""
