"""The papers' deep baselines. PyTorch makes them; their saved models run without it."""
