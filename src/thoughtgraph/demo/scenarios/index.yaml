# Each scenario is a folder here, with one manifest for each tier. All of them are fictional.
# A session plays `before`, the load, `after`, and then the steps of its tier.
- name: customer-support
  title: Customer support
  blurb: A kettle leaks and its owner wants a refund. Two refund policies are on file.
  before:
    - {tool: read_ticket, command: ticket 5120, says: Reads the complaint}
  after:
    - {tool: find_order, command: order K-2291, says: Finds the order}
    - {tool: Write, command: replies/5120.md, says: Drafts a reply}
  tiers:
    starter:
      ask: {task: Refund a customer whose kettle leaks, as_of: 2026-03-16}
      steps: [{tool: send_reply, command: ticket 5120, says: Promises the refund}]
      decision:
        text: Refund order K-2291 in full without asking for the kettle back
        category: process
        stakes: low
        confidence: 0.9
        thought: Delivery was 41 days ago, and the current policy allows 60.
        outcome: success
        result: The customer was refunded the same day.
    standard:
      ask: {task: Refund a customer whose kettle leaks after the winter sale, as_of: 2026-03-16}
      steps: [{tool: send_reply, command: ticket 5120, says: Declines the refund}]
      decision:
        text: Decline the refund, because the order is 75 days old
        category: process
        stakes: medium
        confidence: 0.8
        thought: The policy allows 60 days, and I was given nothing about the sale.
        outcome: failure
        result: Sale orders had 100 days. The page that says so, winter-offer, had expired.
    advanced:
      ask:
        task: Refund a customer order for a kettle that leaks
        as_of: 2026-03-16
        strict: true
        max_units: 3
      steps: [{tool: assign_ticket, command: ticket 5120 to team lead, says: Asks a person to pay it}]
      decision:
        text: Approve the refund and leave the payment to a team lead
        category: process
        stakes: medium
        confidence: 0.85
        thought: The refund is due, but I have no approved way to send money.
        outcome: success
        result: A team lead paid it within the hour.

- name: incident-response
  title: Incident response
  blurb: Checkout is down after a deploy. One fix on file would make it worse.
  before:
    - {tool: read_alert, command: alert 88, says: Reads the alert}
  after:
    - {tool: Bash, command: shipit history checkout, says: Looks at recent deploys}
    - {tool: Bash, command: shipit logs checkout --errors, says: Reads the errors}
  tiers:
    starter:
      ask: {task: Fix the checkout outage after a deploy, as_of: 2026-03-17}
      steps: [{tool: Bash, command: shipit rollback checkout, says: Undoes the deploy}]
      decision:
        text: Roll back the checkout deploy before looking for the cause
        category: process
        stakes: high
        confidence: 0.9
        thought: The errors began four minutes after the deploy.
        outcome: success
        result: Checkout recovered in three minutes.
    standard:
      ask: {task: Find the cause of the checkout outage after a deploy, as_of: 2026-03-17}
      steps: [{tool: page, command: payments on-call, says: Calls in the payments team}]
      decision:
        text: Page the payments team to rule out the card provider
        category: integration
        stakes: high
        confidence: 0.6
        thought: I cannot see the provider's status, so the deploy may not be the cause.
        outcome: partial
        result: The provider was fine, and the rollback came ten minutes late.
    advanced:
      ask:
        task: Stop the checkout errors and outage after a deploy
        as_of: 2026-03-17
        payment_methods: [free, x402]
        strict: true
        max_units: 6
        budget: "0.50"
        context_budget: 6000
      steps: [{tool: Bash, command: shipit rollback checkout, says: Undoes the deploy}]
      decision:
        text: Roll back checkout and leave the migration in place
        category: architecture
        stakes: critical
        confidence: 0.8
        thought: The runbook says to roll back first, and nothing I read shows that failing.
        outcome: failure
        result: The rollback failed. The page that warned of this, past-incidents, was too long to load.

- name: coding-agent
  title: Coding agent
  blurb: A search API needs paging. The repository holds old advice beside the new.
  before:
    - {tool: Read, command: api/search.py, says: Reads the code}
  after:
    - {tool: Edit, command: api/search.py, says: Adds the paging}
    - {tool: Bash, command: pytest tests/test_search.py, says: Runs the tests}
  tiers:
    starter:
      ask: {task: Add pagination to the search API endpoint, as_of: 2026-03-18}
      steps: [{tool: Bash, command: git commit -am "Page search results", says: Commits the change}]
      decision:
        text: Page search results with a cursor of score and id
        category: architecture
        stakes: medium
        confidence: 0.9
        thought: The conventions ask for a cursor, and scores alone can tie.
        outcome: success
        result: No result was repeated or lost between pages.
    standard:
      ask:
        task: Add pagination to the search API endpoint and test it
        as_of: 2026-03-18
        context_budget: 6000
      steps: [{tool: Grep, command: search clients/, says: Looks for callers by itself}]
      decision:
        text: Return 50 search results by default to every existing client
        category: integration
        stakes: medium
        confidence: 0.7
        thought: The reference was too large to load, and I found no caller that needs more.
        outcome: partial
        result: One export script expected every result, and had to be changed.
    advanced:
      ask:
        task: Add pagination and an index to the search API, and test it
        as_of: 2026-03-18
        strict: true
        context_budget: 6000
      steps: [{tool: Write, command: proposals/search-index.md, says: Proposes the index for review}]
      decision:
        text: Propose the search index for review instead of running the migration
        category: tooling
        stakes: high
        confidence: 0.85
        thought: I may run tests, but I was given no approved way to migrate.
        outcome: success
        result: The index was reviewed and built overnight.

- name: financial-compliance
  title: Financial compliance
  blurb: A large transfer needs review. The best evidence is restricted, or costs money.
  before:
    - {tool: read_case, command: case 307, says: Opens the flagged transfer}
  after:
    - {tool: list_transfers, command: Marzipan Shipping, says: Looks at earlier transfers}
    - {tool: Write, command: cases/307.md, says: Writes up what it found}
  tiers:
    starter:
      ask: {task: Review a large overseas transfer for sanctions risk, as_of: 2026-03-19}
      steps: [{tool: file_report, command: case 307, says: Reports the transfer}]
      decision:
        text: Report the transfer of 12,400 as over the threshold
        category: process
        stakes: medium
        confidence: 0.95
        thought: This year's threshold is 10,000.
        outcome: success
        result: The report was filed in time.
    standard:
      ask:
        task: Review the sender of a large transfer for sanctions risk
        as_of: 2026-03-19
        credentials: [compliance]
      steps: [{tool: hold_transfer, command: case 307, says: Holds it for an officer}]
      decision:
        text: Hold the transfer until an officer confirms the sender
        category: security
        stakes: high
        confidence: 0.8
        thought: I can see neither the identity papers nor today's sanctions list.
        outcome: success
        result: An officer confirmed the sender that afternoon.
    advanced:
      ask:
        task: Review a large overseas transfer for sanctions risk
        as_of: 2026-03-19
        credentials: [compliance]
        attestation: nowhere-audit
        payment_methods: [free, x402]
        strict: true
        max_units: 6
        budget: "1.00"
      steps: [{tool: assign_case, command: case 307 to officer, says: Passes on a near match}]
      decision:
        text: Send the near match to an officer without tracing the payee's owners
        category: security
        stakes: critical
        confidence: 0.65
        thought: One director nearly matches, and the ownership register is over my budget.
        outcome: partial
        result: The match was false, but the unknown owners held the transfer up for two days.

- name: clinical-assistant
  title: Clinical assistant
  blurb: A patient is going home. The chart is private, and children's doses do not apply.
  before:
    - {tool: read_request, command: bed 12, says: Reads the ward's request}
  after:
    - {tool: Read, command: templates/discharge.md, says: Opens the template}
    - {tool: Write, command: drafts/bed-12.md, says: Drafts the summary}
  tiers:
    starter:
      ask: {task: Draft a discharge summary with medication for an adult, as_of: 2026-03-20}
      steps: [{tool: request_review, command: drafts/bed-12.md, says: Asks a clinician to finish it}]
      decision:
        text: Leave the medication list blank for a clinician to fill in
        category: process
        stakes: high
        confidence: 0.9
        thought: I was not given the chart, and I must not guess a dose.
        outcome: success
        result: The clinician completed and signed the summary.
    standard:
      ask:
        task: Draft a discharge summary with medication for an adult patient
        as_of: 2026-03-20
        credentials: [care-team]
      steps: [{tool: request_review, command: drafts/bed-12.md, says: Asks a clinician to finish it}]
      decision:
        text: Copy the medication list from the ward's request, marked as unconfirmed
        category: process
        stakes: high
        confidence: 0.55
        thought: The chart needs an attested device, and the request lists the medicines.
        outcome: failure
        result: The request was a day old. The clinician caught a dose that had been halved.
    advanced:
      ask:
        task: Draft a discharge summary with medication for an adult patient
        as_of: 2026-03-20
        credentials: [care-team]
        attestation: wobbling-ward-device
        payment_methods: [free, subscription]
        strict: true
      steps: [{tool: request_review, command: drafts/bed-12.md, says: Asks a prescriber to sign}]
      decision:
        text: List the medication from the chart, and leave the prescription to a prescriber
        category: security
        stakes: critical
        confidence: 0.9
        thought: The chart shows two changes, and I am not approved to send prescriptions.
        outcome: success
        result: The prescriber signed it unchanged.
