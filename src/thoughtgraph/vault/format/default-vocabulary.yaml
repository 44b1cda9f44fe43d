# The type and field names are those of OpenClaw's Knowledge plugin, so that vaults can be exchanged.
format: knowledge-ontology-v1
name: knowledge-default
version: 1.0.0
description: The page types and relationships that every vault starts with.
definitions:
  - name: person
    label: Person
    description: "A human being, with what is known about them."
    kind: page
    directory: people/
    primitive: entity
    path_prefixes: [people/, person/]
    aliases: [people, contact, individual, founder, partner, partner-profile]
    fields:
      - {name: role, label: Role, type: string}
  - name: company
    label: Company
    description: "A business, product maker or other organisation."
    kind: page
    directory: companies/
    primitive: entity
    path_prefixes: [companies/, company/, products/, orgs/]
    aliases: [yc-company, product, org, people-org, organization, startup, business]
  - name: media
    label: Media
    description: "A published work: an article, book, video or episode."
    kind: page
    directory: media/
    primitive: media
    path_prefixes: [media/, videos/, articles/, essays/, books/, podcasts/, blog/, posts/]
    aliases: [article, video, essay, book, podcast, blog-post, youtube-video, podcast-episode]
  - name: tweet
    label: Tweet
    description: "A short public post, or a thread of them."
    kind: page
    directory: tweets/
    primitive: media
    path_prefixes: [tweets/, twitter/]
    aliases: [tweet-single, tweet-thread, tweet-bundle, tweet-stub, twitter-post]
  - name: social-digest
    label: Social digest
    description: "What was posted over a day or a month, in brief."
    kind: page
    directory: digests/social/
    primitive: temporal
    aliases: [social-digest-daily, social-digest-monthly]
  - name: analysis
    label: Analysis
    description: "A worked-through question, with its findings."
    kind: page
    directory: wiki/analysis/
    primitive: media
    path_prefixes: [wiki/analysis/, analysis/]
    aliases: [pricing-analysis, hiring-analysis, market-analysis, competitive-analysis, research, organization-research]
  - name: atom
    label: Atom
    description: "One small point, lifted from a longer source."
    kind: page
    directory: atoms/
    primitive: annotation
    aliases: [atom-extraction, atom-manual, atom-lore, content-atom, lore]
  - name: concept
    label: Concept
    description: "An idea or a term, and what it means here."
    kind: page
    directory: wiki/concepts/
    primitive: concept
    path_prefixes: [wiki/concepts/, wiki/concept/]
    aliases: [concept-stub, definition]
  - name: source
    label: Source
    description: "Where knowledge came from, and how much of it was taken in."
    kind: page
    directory: sources/
    primitive: media
    path_prefixes: [sources/, source/]
    aliases: [sources/article, source/article, transcript, ref]
    fields:
      - {name: source_role, label: Source role, type: string, values: [canonical, snapshot]}
      - {name: provider, label: Provider, type: string}
      - {name: source_key, label: Source key, type: string}
      - {name: coverage_start, label: Coverage start, type: string}
      - {name: coverage_end, label: Coverage end, type: string}
      - {name: observed_at, label: Observed at, type: string}
      - {name: source_revision, label: Source revision, type: string}
      - {name: manifest_sha256, label: Manifest sha256, type: string}
      - {name: item_count, label: Item count, type: number}
      - {name: completeness, label: Completeness, type: string, values: [complete, partial, unknown]}
      - {name: watermark, label: Watermark, type: string}
  - name: deal
    label: Deal
    description: "An investment or agreement, and its terms."
    kind: page
    directory: deals/
    primitive: temporal
    path_prefixes: [deals/, deal/]
    aliases: [investment, term-sheet]
  - name: email
    label: Email
    description: "A message or a thread of mail."
    kind: page
    directory: emails/
    primitive: temporal
    path_prefixes: [emails/, email/]
    aliases: [email-thread]
  - name: slack
    label: Slack
    description: "A message or a thread in a team chat."
    kind: page
    directory: slack/
    primitive: temporal
    aliases: [slack-message, slack-thread]
  - name: meeting
    label: Meeting
    description: "A gathering, who came, and what was settled."
    kind: page
    directory: meetings/
    primitive: temporal
    path_prefixes: [meetings/, meeting/]
    fields:
      - {name: occurred_at, label: Occurred at, type: string}
  - name: conversation
    label: Conversation
    description: "An exchange that was not a meeting."
    kind: page
    directory: conversations/
    primitive: temporal
  - name: writing
    label: Writing
    description: "A text of one's own, finished or in draft."
    kind: page
    directory: writing/
    primitive: media
    aliases: [draft, post-draft]
  - name: project
    label: Project
    description: "Work toward a goal, and where it stands."
    kind: page
    directory: projects/
    primitive: concept
    path_prefixes: [projects/, project/]
    aliases: [initiative, workstream]
    fields:
      - {name: status, label: Status, type: string, values: [active, paused, completed, cancelled]}
  - name: note
    label: Note
    description: "Anything that fits no other type."
    kind: page
    directory: notes/
    primitive: concept
    path_prefixes: [notes/, note/]
    aliases: [memo, anecdote, insight, principle, framework]
  - name: event
    label: Event
    description: "Something that happened at a known time."
    kind: page
    directory: life/events/
    primitive: temporal
  - name: diary
    label: Diary
    description: "A personal entry for one day."
    kind: page
    directory: life/diary/
    primitive: temporal
  - name: partner_of
    label: Partner of
    description: "Works or lives in partnership with the other."
    kind: relationship
    directory: relationships/
  - name: relates_to
    label: Relates to
    description: "Has to do with the other, in no more exact way."
    kind: relationship
    directory: relationships/
  - name: mentions
    label: Mentions
    description: "Names the other in passing."
    kind: relationship
    directory: relationships/
  - name: discusses
    label: Discusses
    description: "Treats the other at some length."
    kind: relationship
    directory: relationships/
  - name: owes_to
    label: Owes to
    description: "Has something still to give to the other."
    kind: relationship
    directory: relationships/
  - name: awaiting_reply_from
    label: Awaiting reply from
    description: "Is waiting for the other to answer."
    kind: relationship
    directory: relationships/
  - name: founded
    label: Founded
    description: "Started the other."
    kind: relationship
    directory: relationships/
  - name: works_at
    label: Works at
    description: "Is employed by the other."
    kind: relationship
    directory: relationships/
  - name: invested_in
    label: Invested in
    description: "Put money into the other."
    kind: relationship
    directory: relationships/
  - name: advises
    label: Advises
    description: "Gives counsel to the other."
    kind: relationship
    directory: relationships/
  - name: sourced_from
    label: Sourced from
    description: "Was taken from the other."
    kind: relationship
    directory: relationships/
  - name: derived_from
    label: Derived from
    description: "Was worked out from the other."
    kind: relationship
    directory: relationships/
  - name: supersedes
    label: Supersedes
    description: "Comes in place of the other. Only a label: it retires nothing."
    kind: relationship
    directory: relationships/
  - name: redirects_to
    label: Redirects to
    description: "Points readers on to the other. Only a label."
    kind: relationship
    directory: relationships/
  - name: attended
    label: Attended
    description: "Was present at the other."
    kind: relationship
    directory: relationships/
  - name: authored
    label: Authored
    description: "Wrote the other."
    kind: relationship
    directory: relationships/
  - name: attributed_to
    label: Attributed to
    description: "Is said to come from the other."
    kind: relationship
    directory: relationships/
  - name: leads
    label: Leads
    description: "Is in charge of the project."
    kind: relationship
    directory: relationships/
    from_types: [person]
    to_types: [project]
  - name: supports
    label: Supports
    description: "Backs the project."
    kind: relationship
    directory: relationships/
    from_types: [company]
    to_types: [project]
