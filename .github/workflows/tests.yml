name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - { env: lint, python: "3.11" }
          - { env: docs, python: "3.13" }
          - { env: py311, python: "3.11" }
          - { env: py312, python: "3.12" }
          - { env: py313, python: "3.13" }
          - { env: kaggle, python: "3.13" }
          - { env: oldest, python: "3.11" }
          # Kaggle's data may not be published, so the real-data tests are skipped here.
          - { env: slow, python: "3.13" }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox tox-uv
      - run: tox -e ${{ matrix.env }} --skip-missing-interpreters false -- --third all
