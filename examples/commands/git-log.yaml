# A command guide. To use it, copy it into commands/ in the data folder.
command: git
subcommand: log
description: Lists commits. Ask for few, and only for the paths that matter.
syntax:
  key_flags:
    - {flag: "-n N", description: Stop after N commits}
    - {flag: "--stat", description: Name the files of each, use_when: a full diff would be too long}
  preferred_invocations:
    - {invocation: "git log --oneline -n 20 -- PATH", use_when: looking for when a file changed}
output_schema:
  enable_filter: true
  noise_patterns:
    - pattern: "^\\s*Signed-off-by:"
  max_lines: 120
  truncation_message: "{remaining} more lines. Narrow it with -n or a path."
