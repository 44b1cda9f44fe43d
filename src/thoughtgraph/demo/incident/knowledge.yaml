# An invented on-call library. Try:
#   thoughtgraph plan "resolve incident INC-4821: checkout API errors" --manifest <this folder>
kcp_version: "0.25"
project: checkout-oncall
version: "1.0.0"

units:
  - id: oncall-runbook
    path: docs/checkout-incident-runbook.md
    intent: How to resolve an incident with errors in the checkout API
    audience: [agent, human]
    triggers: [resolve, incident, checkout, api, errors]
    size_tokens: 140

  - id: escalation-policy
    path: docs/escalation-policy.md
    intent: Whom to page, and when, if a checkout incident is not resolved
    audience: [agent, human]
    triggers: [incident, escalation, paging, resolve]
    size_tokens: 70

  - id: checkout-architecture
    path: docs/checkout-architecture.md
    intent: The services behind the checkout API
    audience: [agent, human]
    triggers: [checkout, api, architecture]
    size_tokens: 70

  - id: rollback-guide
    path: docs/rollback-guide.md
    intent: How to roll back a release that causes errors
    audience: [agent, human]
    triggers: [rollback, release, errors]
    size_tokens: 60

  - id: postmortem-template
    path: docs/postmortem-template.md
    intent: What to write down after an incident
    audience: [agent, human]
    triggers: [postmortem, incident]
    size_tokens: 50

  - id: pci-scope
    path: docs/pci-scope.md
    intent: Which checkout systems may touch card data
    audience: [agent, human]
    triggers: [checkout, pci, cards]
    temporal:
      valid_until: 2026-03-31

  - id: vendor-intel
    path: docs/vendor-intel.md
    intent: A paid feed of incidents at payment providers
    audience: [agent]
    triggers: [incident, outage, provider]
    payment:
      methods:
        - {type: x402, currency: USDC, price_per_request: "0.25"}

  - id: prod-secrets
    path: docs/prod-secrets.md
    intent: Where the production credentials for the checkout API are kept
    audience: [agent, human]
    triggers: [checkout, credentials, production]
    access: restricted
    auth_scope: prod-admin

  - id: legacy-failover
    path: docs/legacy-failover.md
    intent: Failing checkout over to the old data centre
    audience: [agent, human]
    triggers: [checkout, failover]
    deprecated: true

  - id: press-statement
    path: docs/press-statement.md
    intent: What to tell the press during an incident
    audience: [human]
    triggers: [incident, press]
