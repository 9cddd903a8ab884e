"""The learned one-click segmenter: its use, which needs no PyTorch, and its training."""
