"""mrmr-selection on a saved matrix. Prints its best CPU seconds and its choice, as JSON."""

import json
import sys
import time

import numpy as np
import pandas as pd
from mrmr import mrmr_classif

saved, count = np.load(sys.argv[1]), int(sys.argv[2])
X, y = pd.DataFrame(saved["X"]), pd.Series(saved["y"])
seconds = []
for _ in range(2):
    started = time.process_time()
    chosen = mrmr_classif(X, y, count, n_jobs=1, show_progress=False)
    seconds.append(time.process_time() - started)
print(json.dumps({"seconds": min(seconds), "chosen": [int(column) for column in chosen]}))
