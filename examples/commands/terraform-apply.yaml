command: terraform
subcommand: apply
description: Changes real infrastructure. Apply only a plan that a person has read.
syntax:
  preferred_invocations:
    - {invocation: "terraform plan -out=next.tfplan", use_when: first}
    - {invocation: "terraform apply next.tfplan", use_when: after that plan was approved}
