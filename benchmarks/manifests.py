"""The planner's workload: a manifest of any size, with no randomness."""

from datetime import date
from pathlib import Path

from thoughtgraph.gates import Ask

WORDS = """alpha bravo cedar delta ember fjord grove haven inlet jolly karst lumen maple north ocean
pearl quill ridge slate tulip umber vapor wheat xenon yield zebra amber birch coral dune eagle
flint""".split()  # noqa: SIM905
TASK = "how do we handle cedar ridge and ocean flint"
ASK = Ask(
    TASK,
    date(2026, 7, 6),
    payment_methods="free,x402",
    max_units=20,
    budget="0.05",
    context_budget=12000,
)
FLAGS = "--as-of 2026-07-06 --max-units 20 --context-budget 12000 --budget 0.05 --methods free,x402"
_PRICE = '{methods: [{type: x402, currency: USDC, price_per_request: "0.02"}]}'


def write_manifest(count, *, documents=False):
    lines = ['kcp_version: "0.25"', "project: bench", 'version: "1.0.0"', "units:"]
    for i in range(count):
        a, b, c = (WORDS[n % 32] for n in (i, i // 32 + 7 * i + 3, i // 5 + 11))
        path, tokens = Path(f"docs/{a}/u{i:05}.md"), 200 + 37 * i % 1800
        fields = [
            f"path: {path}",
            f'intent: "Notes on {a} and {b}"',
            f"audience: [{'human' if i % 17 == 16 else 'agent'}]",
            f"triggers: [{b}, {c}]",
            f"size_tokens: {tokens}",
            i % 19 == 18 and f"not_for: [{c}]",
            i % 23 == 22 and "deprecated: true",
            i % 13 == 12 and "access: restricted",
            i % 11 == 10 and f"payment: {_PRICE}",
            i % 29 == 28 and 'temporal: {valid_until: "2025-12-31"}',
            i % 29 != 28 and i % 10 == 9 and f"temporal: {{superseded_by: u{(i + 1) % count:05}}}",
        ]
        lines += [f"  - id: u{i:05}", *(f"    {field}" for field in fields if field)]
        if documents:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("ab " * tokens)
    Path("knowledge.yaml").write_text("\n".join(lines) + "\n")
    return Path("knowledge.yaml")
