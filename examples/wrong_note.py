"""A support agent is handed a wrong note, reads what was withheld, decides, and edits a file.

Run it in an empty folder, with THOUGHTGRAPH_HOME set to a throwaway data folder.
docs/guides/documents.md then asks what happened.
"""

import sys
from pathlib import Path

from thoughtgraph.client import Session

if any(map(Path.exists, map(Path, ("refunds.md", "fraud.md", "knowledge.yaml", "order-17.json")))):
    sys.exit("Run this in an empty folder.")
Path("refunds.md").write_text("Refund within 30 days.\n")
Path("fraud.md").write_text("Refuse a third refund in a month.\n")
Path("knowledge.yaml").write_text("""\
project: shop
units:
  - id: refund-policy
    path: refunds.md
    intent: How to refund an order
  - id: fraud-rules
    path: fraud.md
    intent: When a refund is fraud
    access: restricted
    auth_scope: risk
""")

with Session("support", "handover") as session:
    session.remember("A refund needs no receipt", attribution="The handover")

with Session("support", "monday") as session:
    session.prompt("Refund order 17")
    with session.call("load_context"):
        session.load("refund")
    with session.call("Bash", {"command": "cat fraud.md"}):
        Path("fraud.md").read_text()
    session.think("The note says that no receipt is needed")
    session.decide("Refund without a receipt", confidence=0.9)
    with session.call("Write", {"file_path": "order-17.json"}):
        Path("order-17.json").write_text('{"refunded": true}\n')

with Session("support", "elsewhere") as session:
    session.decide("Order more envelopes")
