# Bank of Upper Nowhere is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: financial-compliance-starter
version: 1.0.0

units:
  - id: transfer-review
    path: docs/transfer-review.md
    intent: How to review a large transfer
    triggers: [transfer, review]
    audience: [agent, human]
    size_tokens: 1300

  - id: sanctions-checks
    path: docs/sanctions-checks.md
    intent: How to check a payee against sanctions lists
    triggers: [sanctions, payee]
    audience: [agent, human]
    size_tokens: 900

  - id: thresholds-2025
    path: docs/thresholds-2025.md
    intent: Last year's limits for reporting a transfer
    triggers: [transfer, threshold]
    audience: [agent, human]
    size_tokens: 300
    temporal: {valid_until: 2025-12-31, superseded_by: thresholds}

  - id: thresholds
    path: docs/thresholds.md
    intent: Limits for reporting a transfer
    triggers: [transfer, threshold]
    audience: [agent, human]
    size_tokens: 300
    temporal: {valid_from: 2026-01-01}

  - id: customer-files
    path: docs/customer-files.md
    intent: Identity papers of the sender of a transfer
    triggers: [identity, transfer]
    audience: [agent, human]
    size_tokens: 2400
    access: restricted
    auth_scope: [compliance]

  - id: branch-hours
    path: docs/branch-hours.md
    intent: When each branch is open
    triggers: [branch, hours]
    audience: [agent, human]
    size_tokens: 150
