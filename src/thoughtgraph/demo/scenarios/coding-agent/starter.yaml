# Tumbleweed Maps is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: coding-agent-starter
version: 1.0.0

units:
  - id: api-conventions
    path: docs/api-conventions.md
    intent: How we design an API endpoint
    triggers: [api, endpoint, pagination]
    audience: [agent, human]
    size_tokens: 1100

  - id: api-conventions-v1
    path: docs/api-conventions-v1.md
    intent: The first rules for an API endpoint
    triggers: [api, endpoint]
    audience: [agent, human]
    size_tokens: 900
    temporal: {superseded_by: api-conventions}

  - id: testing-guide
    path: docs/testing-guide.md
    intent: How to test an endpoint
    triggers: [test, fixture]
    audience: [agent, human]
    size_tokens: 700

  - id: search-design
    path: docs/search-design.md
    intent: How search ranks places
    triggers: [search, ranking]
    audience: [agent, human]
    size_tokens: 1500

  - id: offset-helper
    path: docs/offset-helper.md
    intent: The old helper for pagination by offset
    triggers: [pagination, offset]
    audience: [agent, human]
    size_tokens: 300
    deprecated: true

  - id: logo-rules
    path: docs/logo-rules.md
    intent: Colours and spacing of the logo
    triggers: [logo, brand]
    audience: [agent, human]
    size_tokens: 350
