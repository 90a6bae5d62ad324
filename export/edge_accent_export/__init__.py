"""Training, evaluation and export. This imports the runtime; the runtime never imports this."""

import edge_accent  # noqa: F401  (turns onnxruntime's telemetry off before anything imports it)
