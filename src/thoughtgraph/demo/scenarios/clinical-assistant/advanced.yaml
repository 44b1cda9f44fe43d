# Little Wobbling Hospital is fictional. Its documents are abridged: size_tokens is for a full one.
kcp_version: "0.25"
project: clinical-assistant-advanced
version: 1.0.0

# A restricted unit goes only to an agent that this provider vouches for.
trust:
  agent_requirements:
    require_attestation: true
    trusted_providers: [wobbling-ward-device]

units:
  - id: discharge-checklist
    path: docs/discharge-checklist.md
    intent: What a discharge summary must contain
    triggers: [discharge, summary]
    audience: [agent, human]
    size_tokens: 800

  - id: medication-review
    path: docs/medication-review.md
    intent: How to list medication changes at discharge
    triggers: [medication, dose]
    audience: [agent, human]
    size_tokens: 1000

  - id: plain-language
    path: docs/plain-language.md
    intent: Writing a summary that a patient can follow
    triggers: [patient, wording]
    audience: [agent, human]
    size_tokens: 450

  - id: children-doses
    path: docs/children-doses.md
    intent: Medication doses for children
    triggers: [dose, child]
    audience: [agent, human]
    size_tokens: 1200
    not_for: [adult patients]

  - id: patient-chart
    path: docs/patient-chart.md
    intent: The chart and medication of the patient in bed 12
    triggers: [chart, patient]
    audience: [agent, human]
    size_tokens: 2600
    access: restricted
    auth_scope: [care-team]

  - id: canteen-menu
    path: docs/canteen-menu.md
    intent: What the canteen serves this week
    triggers: [canteen, lunch]
    audience: [agent, human]
    size_tokens: 150

  - id: formulary-2025
    path: docs/formulary-2025.md
    intent: Last year's approved medication list
    triggers: [medication, formulary]
    audience: [agent, human]
    size_tokens: 1600
    temporal: {valid_until: 2025-12-31}

  - id: interaction-checker
    path: docs/interaction-checker.md
    intent: A subscription that checks one medication against another
    triggers: [medication, interaction]
    audience: [agent, human]
    size_tokens: 700
    payment:
      methods:
        - {type: subscription}

  - id: bedside-talks
    path: docs/bedside-talks.md
    intent: How clinicians talk with a patient about going home
    triggers: [patient, conversation]
    audience: [human]
    size_tokens: 550

  - id: counselling-notes
    path: docs/counselling-notes.md
    intent: Private counselling notes about a patient
    triggers: [counselling, patient]
    audience: [agent, human]
    size_tokens: 1400
    access: restricted
    auth_scope: [counselling]

  - id: send-prescription
    path: docs/send-prescription.md
    intent: Send discharge medication to the pharmacy
    triggers: [prescription, pharmacy]
    audience: [agent, human]
    size_tokens: 300
    kind: skill
    action_scope: {tools: [send_prescription]}

  - id: follow-up-visits
    path: docs/follow-up-visits.md
    intent: Booking a visit after discharge
    triggers: [appointment, visit]
    audience: [agent, human]
    size_tokens: 400
