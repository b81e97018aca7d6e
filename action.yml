name: Verify Ardyn receipts
description: Verifies signed receipts of MCP tool calls, checks them against a policy, and uploads the findings as SARIF.
inputs:
  package:
    description: The path or URL of the npm package ardyn-offline-VERSION.tgz, or its name and version in your registry.
    required: true
  path:
    description: The logs, directories or archives to verify, one on each line.
    required: true
  trust:
    description: The files of trusted public keys, one on each line.
    required: true
  policy:
    description: A policy file for `ardyn-audit check`. Without it, the receipts are only verified.
  require-label:
    description: With a policy, KEY=GLOB labels that every log must have, one on each line.
  allow:
    description: The classes of incomplete evidence to accept, separated by commas.
  min-receipts:
    description: Fail if there are fewer receipts than this.
    default: "1"
  heads:
    description: Files that `ardyn-audit heads` saved, one on each line.
  witnesses:
    description: A C2SP witness policy.
  since:
    description: The start of the period.
  until:
    description: The end of the period, exclusive.
  upload-sarif:
    description: Whether to upload the findings to code scanning, which needs the permission security-events write.
    default: "true"
  category:
    description: The code scanning category, which must differ between uses of this action in one job.
    default: ardyn
outputs:
  exit-code:
    description: 0 if the evidence passes, 1 if it fails, 2 if it could not be checked, 3 if it is incomplete.
    value: ${{ steps.verify.outputs.exit-code }}
  sarif-file:
    description: The path of the SARIF report.
    value: ${{ steps.verify.outputs.sarif-file }}
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v7
      with:
        node-version: 26
        package-manager-cache: false
    - id: verify
      shell: bash
      env:
        ARDYN_INPUTS: ${{ toJSON(inputs) }}
      run: node "$GITHUB_ACTION_PATH/web/action/run.js"
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.verify.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.verify.outputs.sarif-file }}
        category: ${{ inputs.category }}
