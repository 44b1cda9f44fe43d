# Puddlewick Kettles is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: customer-support-advanced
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

  - id: trade-returns
    path: docs/trade-returns.md
    intent: Returns of pallets bought by shops
    triggers: [pallet, wholesale, return]
    audience: [agent, human]
    size_tokens: 700
    not_for: [customer refunds]

  - id: winter-offer
    path: docs/winter-offer.md
    intent: Extra refund days during the winter sale
    triggers: [refund, sale]
    audience: [agent, human]
    size_tokens: 300
    temporal: {valid_from: 2025-12-01, valid_until: 2026-01-31}

  - id: calming-calls
    path: docs/calming-calls.md
    intent: Coaching for staff on calls with an upset customer
    triggers: [customer, coaching]
    audience: [human]
    size_tokens: 600

  - id: issue-refund
    path: docs/issue-refund.md
    intent: Send a refund to the original card
    triggers: [refund]
    audience: [agent, human]
    size_tokens: 350
    kind: skill
    action_scope: {tools: [refund_order]}

  - id: courier-claims
    path: docs/courier-claims.md
    intent: Claim from the courier for an order damaged in transit
    triggers: [courier, damage]
    audience: [agent, human]
    size_tokens: 650

  - id: warranty-terms
    path: docs/warranty-terms.md
    intent: What the two-year warranty on a kettle covers
    triggers: [warranty, kettle]
    audience: [agent, human]
    size_tokens: 1100
