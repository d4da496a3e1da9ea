name: Integration

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  elasticsearch:
    name: Elasticsearch ${{ matrix.version }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        version: ["8.19.5", "9.1.5"]
    env:
      EXPANDER_TEST_ELASTICSEARCH: ${{ matrix.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      # Without a working Docker the engine's tests would be skipped. Fail here instead.
      - run: docker pull "elasticsearch:$EXPANDER_TEST_ELASTICSEARCH"
      # Under CI=true a test fails when it lacks the test collections, which may not be
      # redistributed and so are not here.
      - run: CI=false make test

  image:
    name: Compose file
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      COMPOSE_FILE: docker/compose.yaml
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make a few records
        run: |
          mkdir docker/records
          for n in $(seq 200); do
            echo "{\"id\": \"$n\", \"title\": \"asthma topic$((n % 9)) subject$((n % 9))\"}"
          done > docker/records/records.jsonl
      - run: docker compose up --build --wait proxy
      - name: Search through the proxy
        run: curl -fsSi 'http://127.0.0.1:8200/articles/_search?q=asthma' | grep -i '^x-expander-model'
      - if: failure()
        run: docker compose logs
