# Lanternfish Tickets is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: incident-response-starter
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
