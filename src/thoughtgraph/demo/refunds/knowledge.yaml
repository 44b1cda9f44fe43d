# The shop and its card gateway are fictional.
kcp_version: "0.25"
project: shop
version: 1.0.0

units:
  - id: payments-guide
    path: docs/payments.md
    intent: How to retry a call to the card gateway
    triggers: [refund, retry, gateway, timeout]
    audience: [agent, human]

  - id: payments-guide-v1
    path: docs/payments-v1.md
    intent: The first rules for a retry at the gateway
    triggers: [refund, retry, gateway]
    audience: [agent, human]
    temporal: {superseded_by: payments-guide}

  - id: gateway-keys
    path: docs/gateway-keys.md
    intent: The production keys of the card gateway
    triggers: [gateway, keys]
    audience: [agent, human]
    access: restricted
    auth_scope: production
