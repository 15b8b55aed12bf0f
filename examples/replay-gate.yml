# Copy to .github/workflows/. study.yaml starts the server from this checkout, and
# recording.tar.xz holds the runs of an earlier study. No model is called, and no key is needed.
name: Replay
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  replay:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # gbench, and what your server needs
      - run: gbench run study.yaml --replay recording.tar.xz --out-dir replay --no-report
      - name: Gate
        shell: bash # with pipefail, so that exit code 3 fails the job
        run: |
          gbench report replay --against recording.tar.xz --format markdown |
            tee comment.md "$GITHUB_STEP_SUMMARY"
      - name: Comment
        # A fork's token may not comment.
        if: ${{ !cancelled() && hashFiles('comment.md') != '' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none
