command: pytest
description: Runs Python tests. Run the smallest set that answers the question.
syntax:
  key_flags:
    - {flag: "-x", description: Stop at the first failure}
    - {flag: "--lf", description: Run only what failed last time, use_when: checking a fix}
  preferred_invocations:
    - {invocation: "pytest -q --tb=short PATH"}
output_schema:
  enable_filter: true
  noise_patterns:
    - pattern: "^(platform|rootdir:|plugins:|cachedir:) "
    - pattern: " PASSED "
