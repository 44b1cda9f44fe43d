# Puddlewick Kettles is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: customer-support-starter
version: 1.0.0

units:
  - id: refund-policy
    path: docs/refund-policy.md
    intent: When a customer gets a refund for an order
    triggers: [refund, return, order]
    audience: [agent, human]
    size_tokens: 900
    temporal: {valid_from: 2026-01-01}

  - id: refund-policy-2025
    path: docs/refund-policy-2025.md
    intent: Last year's rules for a refund
    triggers: [refund, return]
    audience: [agent, human]
    size_tokens: 850
    temporal: {superseded_by: refund-policy}

  - id: kettle-faults
    path: docs/kettle-faults.md
    intent: Known faults of each kettle, and which are unsafe
    triggers: [kettle, leak, fault]
    audience: [agent, human]
    size_tokens: 1200

  - id: reply-style
    path: docs/reply-style.md
    intent: How to write to a customer
    triggers: [reply, tone, customer]
    audience: [agent, human]
    size_tokens: 400

  - id: card-records
    path: docs/card-records.md
    intent: Card details behind each order and refund
    triggers: [card, refund]
    audience: [agent, human]
    size_tokens: 2000
    access: restricted
    auth_scope: [billing]

  - id: office-parking
    path: docs/office-parking.md
    intent: Where staff may park
    triggers: [parking, bicycle]
    audience: [agent, human]
    size_tokens: 200
