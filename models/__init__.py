"""Image analysis: decoding, garment segmentation, attributes and features. Independent of the database and the web."""

import os

from models.cpus import limit_library_threads

limit_library_threads()

# Both libraries send usage telemetry unless it is disabled before they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
