# An example .gitlab-ci.yml: checks the suites of ctaudit.toml on four machines, then joins them.
# Set the CI/CD variable CTAUDIT_SOURCE to what pip should install: git+URL@COMMIT, or a wheel.
.ctaudit:
  image: debian:12
  variables:
    CTAUDIT_CACHE: $CI_PROJECT_DIR/.ctaudit-cache
  before_script:
    - apt-get -qq update
    - apt-get -qq install --no-install-recommends ca-certificates git python3-venv
      gcc libc6-dev binutils valgrind clang-19 libclang-rt-19-dev
    - python3 -m venv /opt/ctaudit
    - /opt/ctaudit/bin/pip install --quiet "${CTAUDIT_SOURCE:?}"
    - export PATH="/opt/ctaudit/bin:$PATH"

ctaudit-shard:
  extends: .ctaudit
  parallel: 4
  cache:
    key: ctaudit-$CI_NODE_INDEX
    paths: [.ctaudit-cache]
    when: always
  script:
    - ctaudit check --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --json "shards/$CI_NODE_INDEX.json"
  artifacts:
    when: always
    paths: [shards]

ctaudit:
  extends: .ctaudit
  needs: [ctaudit-shard]
  when: always
  script:
    - ctaudit merge shards/*.json --junit ctaudit/junit.xml --html ctaudit/index.html
  artifacts:
    when: always
    paths: [ctaudit]
    reports:
      junit: ctaudit/junit.xml
