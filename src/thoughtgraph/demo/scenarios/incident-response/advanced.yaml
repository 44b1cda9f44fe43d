# Lanternfish Tickets is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: incident-response-advanced
version: 1.0.0

units:
  - id: checkout-runbook
    path: docs/checkout-runbook.md
    intent: What to do when checkout returns errors
    triggers: [checkout, outage, errors]
    audience: [agent, human]
    size_tokens: 1400

  - id: rollback-guide
    path: docs/rollback-guide.md
    intent: How to roll back a bad deploy
    triggers: [rollback, deploy]
    audience: [agent, human]
    size_tokens: 800

  - id: escalation
    path: docs/escalation.md
    intent: Whom to page during an outage
    triggers: [outage, page]
    audience: [agent, human]
    size_tokens: 450

  - id: restart-script
    path: docs/restart-script.md
    intent: The old way to fix checkout by restarting it
    triggers: [checkout, restart]
    audience: [agent, human]
    size_tokens: 300
    deprecated: true

  - id: production-keys
    path: docs/production-keys.md
    intent: Where the keys to the checkout database are kept
    triggers: [database, checkout]
    audience: [agent, human]
    size_tokens: 250
    access: restricted
    auth_scope: [production]

  - id: holiday-rota
    path: docs/holiday-rota.md
    intent: Who is away this spring
    triggers: [holiday, leave]
    audience: [agent, human]
    size_tokens: 200

  - id: deploy-freeze
    path: docs/deploy-freeze.md
    intent: No deploy during the festival ticket sale
    triggers: [deploy, freeze]
    audience: [agent, human]
    size_tokens: 250
    temporal: {valid_from: 2026-02-09, valid_until: 2026-02-13}

  - id: provider-status
    path: docs/provider-status.md
    intent: A paid feed of outage reports from card providers
    triggers: [outage, provider]
    audience: [agent, human]
    size_tokens: 500
    payment:
      methods:
        - {type: x402, currency: USDC, price_per_request: "0.25"}

  - id: press-lines
    path: docs/press-lines.md
    intent: What spokespeople say about an outage
    triggers: [press, outage]
    audience: [human]
    size_tokens: 400

  - id: request-traces
    path: docs/request-traces.md
    intent: Paid analysis of slow requests and errors
    triggers: [errors, latency]
    audience: [agent, human]
    size_tokens: 900
    payment:
      methods:
        - {type: x402, currency: USDC, price_per_request: "0.40"}

  - id: past-incidents
    path: docs/past-incidents.md
    intent: Every earlier checkout outage, in full
    triggers: [checkout, outage, postmortem]
    audience: [agent, human]
    size_tokens: 9000

  - id: database-failover
    path: docs/database-failover.md
    intent: Move checkout to the standby database
    triggers: [failover, database]
    audience: [agent, human]
    size_tokens: 500
    kind: skill
    action_scope: {tools: [Bash]}
